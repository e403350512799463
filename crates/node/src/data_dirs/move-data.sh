#!/bin/sh
# mount | move KIND=FOLDER... | keep | undo
#
# A move is noted as "FROM TO" before it starts, and one rename of the mount unit switches the node over. So after a cut
# anywhere: if the unit names FROM, TO is a spare copy. If it names TO, that is on trial, and FROM is the way back.
# shellcheck disable=SC2154
verb=$1
shift
umask 022
# A run that has lost its link may have left one of these at work.
exec 8>/run/kubewright/move-lock
flock 8
fail() { echo "error: $*" >&2 && exit 1; }

# write PATH, from standard input.
write() {
    mkdir -p "${1%/*}"
    cat >"$1.new"
    sync "$1.new"
    mv -f "$1.new" "$1"
    sync "${1%/*}"
}

# FOLDER. Deleting through a mounted volume would empty that too.
# shellcheck disable=SC2016
empty='if findmnt --raw --noheadings --output TARGET | grep -q "^$0/"; then echo "error: something is mounted in $0" >&2 && exit 1; fi
find "$0/" -mindepth 1 -maxdepth 1 ! -name lost+found -exec rm -rf --one-file-system {} +'

# Has the service wait for the mount. Without a mount unit, none of this has any effect.
guard() {
    mkdir -p "$unit_folder/multi-user.target.wants"
    ln -sf "$(mount_unit "$1")" "$unit_folder/multi-user.target.wants/"
    [ ! -e "$(guard_file "$1")" ] || return 0
    {
        printf '# Managed by kubewright.\n[Unit]\nRequiresMountsFor=/var/lib/%s\n' "$1"
        [ "$1" != etcd ] || cat <<END
[Service]
# On a blank disk, a member of etcd could start a new and empty cluster.
ExecStartPre=/bin/sh -c '[ -d /var/lib/etcd/member ] || [ ! -e /etc/kubernetes/manifests/etcd.yaml ] || [ ! -e /var/lib/kubewright/completed ]'
END
    } | write "$(guard_file "$1")"
}

# switch KIND FOLDER
switch() {
    if [ "$2" = "/var/lib/$1" ]; then
        rm -f "$(mount_unit "$1")"
        sync "$unit_folder"
        rm -f "$(guard_file "$1")" "$unit_folder/multi-user.target.wants/var-lib-$1.mount"
        return
    fi
    guard "$1"
    disk=$(findmnt --noheadings --output TARGET --target "$2" | tail -n 1)
    write "$(mount_unit "$1")" <<END
# Managed by kubewright. Change dataDirs in the cluster file, and not this.
[Unit]
Description=The data of $1, in $2
# The disk may be one that is mounted late, such as over the network.
DefaultDependencies=no
After=local-fs.target
Before=umount.target
Conflicts=umount.target
RequiresMountsFor=$2
# systemd would otherwise make an empty folder on whichever disk is there.
AssertPathIsMountPoint=$disk
AssertPathIsDirectory=$2

[Mount]
What=$2
Where=/var/lib/$1
Type=none
# Shared, but not with the disk: the kubelet cannot detach a volume that is mounted in two places.
Options=bind,private,shared

[Install]
WantedBy=multi-user.target
END
}

start_unit() {
    systemctl start "$1" && return
    journalctl --no-pager --output=cat --lines=8 --unit="$1" >&2 || true
    fail "$1 did not start"
}

# Mounts what is not mounted, and starts the services.
resume() {
    for kind in containerd kubelet etcd; do
        if has_our_mount "$kind"; then guard "$kind"; fi
    done
    systemctl daemon-reload
    for kind in containerd kubelet etcd; do
        if ! has_our_mount "$kind" || is_same_folder "$(folder_of "$kind")" "/var/lib/$kind"; then continue; fi
        stop_unit "$(service_of "$kind")"
        systemctl restart "var-lib-$kind.mount" || true
        is_same_folder "$(folder_of "$kind")" "/var/lib/$kind" ||
            fail "$(folder_of "$kind") cannot be mounted. Is its disk mounted at $(disk_of "$kind")?"
        # What is made in it then gets the labels of the usual folder.
        if [ -e /sys/fs/selinux/enforce ]; then restorecon "/var/lib/$kind" || true; fi
    done
    if systemctl --quiet is-enabled containerd 2>/dev/null; then start_unit containerd; fi
    if [ -e /etc/kubernetes/kubelet.conf ]; then start_unit kubelet; fi
}

volumes() { findmnt --raw --noheadings --output TARGET | grep '^/var/lib/kubelet/' | sort -r; }

# halt KIND...: afterwards nothing uses these folders, and nothing is mounted on or in them.
halt() {
    case " $* " in *" containerd "*)
        for namespace in $(ctr --connect-timeout=3s namespaces list --quiet 2>/dev/null | grep -vx k8s.io); do
            [ -z "$(running_tasks "$namespace")" ] || fail "containers run in containerd's namespace $namespace; stop them first"
        done
        ;;
    esac
    trap resume EXIT
    trap 'exit 1' TERM
    echo "stopping the kubelet and the remaining pods"
    stop_pods
    for kind; do
        case $kind in
        containerd) stop_unit containerd ;;
        kubelet)
            volumes | while read -r target; do umount "$(printf %b "$target")" || true; done
            [ -z "$(volumes)" ] || fail "these are still mounted: $(volumes | tr '\n' ' ')"
            ;;
        etcd) [ ! -e /var/lib/etcd/member/snap/db ] || flock -w 20 /var/lib/etcd/member/snap/db true || fail "etcd did not stop" ;;
        esac
        if has_our_mount "$kind"; then systemctl stop "var-lib-$kind.mount"; fi
    done
}

# copy FROM TO. Layers of images mark their deleted folders with extended attributes, whose loss cp would pass over.
copy() {
    echo "copying $1 to $2"
    cp -ax --preserve=xattr "$1/." "$2"
    sync -f "$2"
}

# Deletes the spare copies.
tidy() {
    for kind in containerd kubelet etcd; do
        [ -s "$move_folder/$kind" ] || continue
        read -r kept spare <"$move_folder/$kind"
        [ "$(folder_of "$kind")" = "$kept" ] || continue
        is_same_folder "$kept" "/var/lib/$kind" || fail "$kept is not mounted, so $spare was kept"
        echo "deleting the spare copy in $spare"
        if [ "$spare" = "/var/lib/$kind" ]; then
            # It lies beneath the mount, which is lifted for this one command.
            unshare --mount sh -c "umount --lazy \"\$0\" && ! mountpoint -q \"\$0\" || exit 1; $empty" "$spare"
        elif is_same_folder "$spare" "$kept"; then
            fail "$spare and $kept are one folder"
        elif [ -d "$spare" ]; then
            sh -c "$empty" "$spare"
        fi
        rm "$move_folder/$kind"
    done
}

on_trial() {
    for kind in containerd kubelet etcd; do
        if [ -s "$move_folder/$kind" ] && [ "$(folder_of "$kind")" = "$(cut -d ' ' -f 2 "$move_folder/$kind")" ]; then echo "$kind"; fi
    done
}

log_times() { (cd "$1/member/wal" && stat -c '%n %Y' ./*.wal) 2>/dev/null || true; }

case $verb in
mount) resume ;;
move)
    resume
    kinds=
    for pair; do
        kind=${pair%%=*} to=${pair#*=}
        [ ! -e "$move_folder/$kind" ] || fail "an earlier move of the data of $kind has not ended"
        if is_foreign_folder "$kind"; then fail "/var/lib/$kind is a mount point or a link that kubewright did not make"; fi
        if [ "$to" != "/var/lib/$kind" ]; then
            mkdir -p "$to"
            [ -z "$(find "$to/" -mindepth 1 -maxdepth 1 ! -name lost+found)" ] || fail "$to is not empty"
            if is_same_folder "$to" "/var/lib/$kind"; then fail "$to and $(folder_of "$kind") are one folder"; fi
        fi
        [ -d "/var/lib/$kind" ] || install -d -m "$(if [ "$kind" = etcd ]; then echo 700; else echo 711; fi)" "/var/lib/$kind"
        echo "$(folder_of "$kind") $to" | write "$move_folder/$kind"
        kinds="$kinds $kind"
    done
    # shellcheck disable=SC2086
    halt $kinds
    for kind in $kinds; do
        read -r from to <"$move_folder/$kind"
        if is_same_folder "$from" "$to"; then fail "$from is still mounted on $to"; fi
        sh -c "$empty" "$to"
        # kubeadm takes nothing but an empty folder. fsck makes this one again when it needs it.
        rmdir "$to/lost+found" 2>/dev/null || true
        copy "$from" "$to"
    done
    for kind in $kinds; do
        if systemctl --quiet is-active "$(service_of "$kind")"; then fail "something started $(service_of "$kind") during the copy"; fi
    done
    for kind in $kinds; do switch "$kind" "$(cut -d ' ' -f 2 "$move_folder/$kind")"; done
    ;;
keep)
    for kind in $(on_trial); do
        read -r from to <"$move_folder/$kind"
        echo "$to $from" | write "$move_folder/$kind"
    done
    tidy
    ;;
undo)
    kinds=$(on_trial | tr '\n' ' ')
    # shellcheck disable=SC2086
    [ -z "$kinds" ] || halt $kinds
    for kind in $kinds; do
        read -r from to <"$move_folder/$kind"
        # An empty folder may only be what lies beneath a disk that is not mounted.
        if [ "$from" != "/var/lib/$kind" ] && [ -z "$(ls -A "$from")" ] && [ -n "$(ls -A "$to")" ]; then
            fail "$from has no data to go back to"
        fi
        # A member that has run on the copy must not forget the writes that it acknowledged.
        if [ "$kind" = etcd ] && [ "$(log_times "$from")" != "$(log_times "$to")" ]; then
            [ -d "$to/member" ] || fail "$to may have etcd's latest writes, and is not there"
            rm -rf --one-file-system "$from/member.new"
            copy "$to/member" "$from/member.new"
            rm -rf --one-file-system "$from/member"
            mv "$from/member.new" "$from/member"
            sync -f "$from"
        fi
        switch "$kind" "$from"
    done
    trap - EXIT
    resume
    tidy
    ;;
esac
