#!/bin/sh
# Succeeds if a file that kubewright wrote may have been changed since.
checksums=/var/lib/kubewright/checksums
[ -e "$checksums" ] || exit 0
cut -s -d ' ' -f 2- "$checksums" | sort -u | while read -r path; do
    [ -s "$path" ] || continue
    sum=$(sha256sum <"$path")
    grep -qxF "${sum%% *} $path" "$checksums" && continue
    sum=$(sed -n '/^# BEGIN kubewright$/,/^# END kubewright$/p' "$path" | sha256sum)
    grep -qxF "${sum%% *} $path" "$checksums" || echo "$path"
done | grep -q .
