#!/bin/sh
# KIND FOLDER
echo "real $(readlink -m "$2")"
there=$2
until [ -e "$there" ]; do there=$(dirname "$there"); done
[ -d "$there" ] || echo "file $there"
findmnt --raw --noheadings --output TARGET,FSTYPE,OPTIONS --target "$there" | tail -n 1 | while read -r disk type options; do
    echo "disk $disk $type $options"
    is_mounted_at_boot "$disk" || echo "unlisted $disk"
    # overlayfs needs the types of files in the folders' entries.
    if [ "$type" = xfs ] && xfs_info "$disk" 2>/dev/null | grep -q ftype=0; then echo "no-ftype $disk"; fi
done
findmnt --fstab --raw --noheadings --output TARGET | while read -r target; do
    case $2/ in "${target%/}"/*) mountpoint -q "$target" || echo "unmounted $target" ;; esac
done
df -Pm "$there" | awk 'NR == 2 { print "free", $4 }'
find "$2/" -mindepth 1 -maxdepth 1 ! -name lost+found 2>/dev/null | head -n 3 | sed 's/^/holds /'
timeout 3 du -smx "/var/lib/$1/" 2>/dev/null | awk '{ print "size", $1 }'
