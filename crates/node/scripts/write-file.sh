#!/bin/sh
# PATH MODE BASE64 CHECKSUM [VALIDATOR...]
original=/var/lib/kubewright/originals$1
path=$(readlink -m "$1") mode=$2 content=$3 entry=${4:+$4 $1}
shift 4
folder=${path%/*}
mkdir -p "$folder"
new=$(mktemp "$folder/.kubewright.XXXXXX")
trap 'rm -f "$new"' EXIT
printf %s "$content" | base64 -d >"$new"
if [ -e "$path" ]; then chown --reference="$path" "$new"; else chown --reference="$folder" "$new"; fi
chmod "$mode" "$new"
if [ $# -gt 0 ]; then "$@" "$new"; fi

case $path in
/run/* | /var/lib/kubewright/* | /var/lib/kubelet/* | /etc/kubernetes/*) ;;
*)
    if [ ! -e "$original" ] && [ ! -e "$original.absent" ]; then
        install -d -m 700 /var/lib/kubewright/originals
        mkdir -p "${original%/*}"
        if [ -e "$path" ]; then
            # A copy that a full disk cut short would later be restored as the original.
            cp -p "$path" "$original.part"
            sync "$original.part"
            mv "$original.part" "$original"
        else
            : >"$original.absent"
        fi
    fi
    ;;
esac

# First, so that whichever version a crash leaves in place is known as ours.
if [ -n "$entry" ]; then note_checksum "$entry"; fi
sync "$new"
# Containers bind-mount /etc/hosts and its like, and a mount point cannot be renamed over.
if mountpoint -q "$path" 2>/dev/null; then
    # It grows first, so that a full disk leaves it as it was.
    size=$(stat -c %s "$path")
    if ! tail -c "+$((size + 1))" "$new" >>"$path"; then
        truncate -s "$size" "$path"
        exit 1
    fi
    dd if="$new" of="$path" conv=notrunc status=none
    truncate -r "$new" "$path"
else
    mv -f "$new" "$path"
fi
# SELinux labels a file by the name that it was made under.
if [ -e /sys/fs/selinux/enforce ]; then restorecon "$folder" "$path" || true; fi
