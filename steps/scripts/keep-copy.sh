#!/bin/sh
# PATH BACKUPS
[ -e "$1" ] || exit 0
backup=$(dated_backup "$2")
mkdir -p "$backup${1%/*}"
cp -pL "$1" "$backup$1"
echo "$1 was copied to $backup"
