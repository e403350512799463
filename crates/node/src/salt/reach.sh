#!/bin/sh
# HOST PORT. Prints `address ADDRESS` for each that it has, or `unresolved`. The script that connects follows.
command -v getent >/dev/null || exit 0
if ! addresses=$(timeout 3 getent ahosts "$1"); then
    echo unresolved
    exit 0
fi
echo "$addresses" | awk '!seen[$1]++ { print "address", $1 }'
command -v bash >/dev/null || exit 0
