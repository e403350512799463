#!/bin/sh
# PATH MODE BASE64 [VALIDATOR...]
original=/var/lib/kubewright/originals$1
path=$(readlink -m "$1") mode=$2 content=$3
shift 3
folder=${path%/*}
mkdir -p "$folder"
new=$(mktemp "$folder/.kubewright.XXXXXX")
trap 'rm -f "$new"' EXIT
printf %s "$content" | base64 -d >"$new"
if [ -e "$path" ]; then chown --reference="$path" "$new"; else chown --reference="$folder" "$new"; fi
chmod "$mode" "$new"
if [ $# -gt 0 ]; then "$@" "$new"; fi

case $path in
/run/* | /var/lib/kubewright/*) ;;
*)
    if [ ! -e "$original" ] && [ ! -e "$original.absent" ]; then
        install -d -m 700 /var/lib/kubewright/originals
        mkdir -p "${original%/*}"
        if [ -e "$path" ]; then cp -p "$path" "$original"; else : >"$original.absent"; fi
    fi
    ;;
esac

sync "$new"
# Containers bind-mount /etc/hosts and its like, and a mount point cannot be renamed over.
if mountpoint -q "$path" 2>/dev/null; then cat "$new" >"$path"; else mv -f "$new" "$path"; fi
