#!/bin/sh
# PATH
[ -f "$1" ] || exit 0
pid=$(head -n 1 "$1" | tr -d ' ')
case $pid in '' | *[!0-9]*) pid=0 ;; esac
echo "$pid $(cat "/proc/$pid/comm" 2>/dev/null)"
