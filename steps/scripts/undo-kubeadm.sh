#!/bin/sh
# CRI_SOCKET KEEP_BACKUP
systemctl stop kubelet

if [ "$2" = true ]; then
    # A copy of a running etcd's files could be torn.
    pid=$(ss -Hltnp 'src 127.0.0.1:2379' | sed -n 's/.*"etcd",pid=\([0-9]*\).*/\1/p')
    if [ -n "$pid" ] && kill "$pid"; then timeout 30 tail -s 0.2 -f --pid="$pid" /dev/null || true; fi
    backup=$(dated_backup)
    if ! copy_folders "$backup" /etc/kubernetes /var/lib/etcd /var/lib/kubelet/pki; then
        systemctl start kubelet
        exit 1
    fi
    echo "what is being removed was copied to $backup"
fi

# Volumes are mounted under the kubelet's folder, and deleting through them would empty them.
volumes() { findmnt --raw --noheadings --output TARGET | grep '^/var/lib/kubelet/' | sort -r; }
volumes | while read -r target; do umount "$(printf %b "$target")" || true; done
if [ -n "$(volumes)" ]; then
    echo "error: nothing was deleted, since these are still mounted: $(volumes | tr '\n' ' ')" >&2
    exit 1
fi

# kubeadm stops the containers through containerd. It would also wait in vain for an etcd that is going away.
systemctl start containerd
kubeadm reset --force --cleanup-tmp-dir --cri-socket "$1" --skip-phases remove-etcd-member
rm -rf --one-file-system /var/lib/etcd/member /var/lib/etcd/restored /var/lib/etcd/kubewright-snapshot.db*
