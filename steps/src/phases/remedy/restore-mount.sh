#!/bin/sh
# FSTAB SOURCE TARGET BACKUPS
fstab=$(readlink -f "$1")
new=$(mktemp "$fstab.XXXXXX")
trap 'rm -f "$new"' EXIT
cp -p "$fstab" "$new"
# The first pass finds the last such comment, unless the mount is listed again. awk -v would undo escapes.
SOURCE=$2 TARGET=$3 awk '
    NR == FNR {
        commented = sub(/^[ \t]*#[# \t]*/, "")
        if ($2 != ENVIRON["TARGET"]) next
        if (!commented) listed = 1
        else if ($1 == ENVIRON["SOURCE"] && NF >= 4 && NF <= 6) found = FNR
        next
    }
    FNR == found && !listed { sub(/^[ \t]*#[# \t]*/, "") }
    { print }
' "$fstab" "$fstab" >"$new"
backup=$(dated_backup "$4")
[ -e "$backup/fstab" ] || cp -p "$fstab" "$backup/fstab"
sync "$new"
mv -f "$new" "$fstab"
echo "the old $1 was saved in $backup"
