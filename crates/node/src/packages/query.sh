#!/bin/sh
# What any script may ask of the package database, before the system's family is known.
# shellcheck disable=SC2016

package_architecture() { dpkg --print-architecture 2>/dev/null || uname -m; }

# installed_packages NAME...: prints "NAME VERSION" for those that are installed.
installed_packages() {
    dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' "$@" 2>/dev/null | sed -n 's/^installed //p'
}

# is_package_default PATH: whether a package installed the file just as it is.
is_package_default() {
    dpkg-query -W -f '${Conffiles}\n' 2>/dev/null | grep -qF " $1 $(md5sum <"$1" | cut -c 1-32)"
}

# The doctor's PackageDatabase probe.
package_database_state() {
    [ -d /var/lib/dpkg ] || return 0
    lslocks --noheadings --raw --output PATH,PID,COMMAND |
        awk '$1 ~ /^\/var\/(lib|cache)\/(dpkg|apt)\/.*lock/ { print "locked", $2, "(" $3 ")" }'
    for file in /var/lib/dpkg/updates/[0-9]*; do
        if [ -e "$file" ]; then echo "interrupted $file"; fi
    done
    dpkg-query -W -f '${db:Status-Want} ${Package}\n' '*' | sed -n 's/^hold /held /p'
}
