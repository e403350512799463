#!/bin/sh
# FSTAB. Mount options can hold passwords, and are left out.
[ -f "$1" ] || exit 0
awk '
    FILENAME == "/proc/mounts" { mounted[$2] = 1; next }
    !sub(/^[ \t]*#[# \t]*/, "") { listed[$2] = 1; next }
    NF >= 4 && NF <= 6 && $1 ~ /^(\/dev\/|[A-Z]+=)/ && ($2 in mounted) { lost[$2] = $1 " " $2 " " $3 }
    END { for (target in lost) if (!(target in listed)) print lost[target] }
' /proc/mounts "$1"
