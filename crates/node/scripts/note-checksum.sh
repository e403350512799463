#!/bin/sh
# note_checksum "SHA256 PATH". Lines are only ever appended, so several steps can do this at once.
note_checksum() {
    set -- "$1" /var/lib/kubewright/checksums
    if grep -qsxF "$1" "$2"; then return; fi
    (umask 022 && mkdir -p "${2%/*}")
    # A full disk may have cut the last line short.
    (umask 077 && printf '\n%s\n' "$1" >>"$2")
    sync "$2"
}
