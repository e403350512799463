#!/bin/sh
# PATH DAEMON BACKUPS
[ -e "$1" ] || exit 0
pid=$(head -n 1 "$1" | tr -cd 0-9)
if [ -n "$pid" ] && [ "$(cat "/proc/$pid/comm" 2>/dev/null)" = "$2" ]; then
    echo "error: $1 is in use: pid $pid is a live $2" >&2
    exit 1
fi
backup=$(dated_backup "$3")
mv "$1" "$backup/"
echo "$1 was moved to $backup"
