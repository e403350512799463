#!/bin/sh
# dated_backup [FOLDER]: makes this moment's folder for what is about to be removed, and prints its path.
dated_backup() {
    set -- "${1:-/var/lib/kubewright/backups}"
    set -- "$1" "$1/$(date -u +%Y%m%dT%H%M%SZ)"
    (umask 022 && mkdir -p "${1%/*}") && install -d -m 700 "$1" "$2" && echo "$2"
}

# copy_folders BACKUP FOLDER...: copies them there whole, or leaves no copy and names the disk.
copy_folders() {
    into=$1
    shift
    for folder; do
        [ -e "$folder" ] || continue
        # The dot follows a link to a data disk. kubeadm's tmp has old copies of etcd.
        if ! { mkdir -p "$into$folder" &&
            find "$folder/." -mindepth 1 -maxdepth 1 ! -path /etc/kubernetes/./tmp -exec cp -ax -t "$into$folder" {} +; }; then
            rm -rf --one-file-system "$into"
            df --block-size=1M --output=target,avail "${into%/*}" | awk -v folder="$folder" 'END {
                print "error: " folder " could not be copied to the filesystem at " $1 ", which has " $2 " MB free" }' >&2
            return 1
        fi
    done
    # Each copy of etcd is as large as the cluster's data. The last day's stay, and the newest three.
    # That of a start which failed must not push out a real one.
    [ -e /var/lib/kubewright/completed ] || return 0
    printf '%s\n' "${into%/*}"/*/var/lib/etcd | head -n -3 | while read -r old; do
        find "${old%/var/lib/etcd}" -maxdepth 0 -mtime +0 -exec rm -rf --one-file-system "$old" \;
    done
}
