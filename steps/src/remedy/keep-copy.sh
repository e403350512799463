#!/bin/sh
# PATH BACKUPS
[ -e "$1" ] || exit 0
backup=$2/$(date -u +%Y%m%dT%H%M%SZ)
install -d -m 700 "$2" "$backup"
mkdir -p "$backup${1%/*}"
cp -pL "$1" "$backup$1"
echo "$1 was copied to $backup"
