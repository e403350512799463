#!/bin/sh
# PATH
path=$(realpath -e -- "$1" 2>/dev/null) || exit 0
while [ -n "$path" ]; do
    stat -c '%U %a %n' "$path"
    path=${path%/*}
done
