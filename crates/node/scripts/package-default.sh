#!/bin/sh
# is_package_default PATH: whether a package installed the file just as it is.
is_package_default() {
    # shellcheck disable=SC2016
    dpkg-query -W -f '${Conffiles}\n' 2>/dev/null | grep -qF " $1 $(md5sum <"$1" | cut -c 1-32)"
}
