#!/bin/sh
# DESTINATION SHA256, with the content on standard input.
mkdir -p "${1%/*}"
trap 'rm -f "$1.part"' EXIT
cat >"$1.part"
# OpenSSL uses the processor's SHA instructions, which makes it several times faster.
sum=$(openssl dgst -sha256 -r "$1.part" 2>/dev/null || sha256sum "$1.part")
if [ "${sum%% *}" != "$2" ]; then
    echo "the checksum differs from the one read on the jump host: the file changed, or was cut short" >&2
    exit 1
fi
sync "$1.part"
mv "$1.part" "$1"
