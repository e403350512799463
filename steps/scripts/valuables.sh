#!/bin/sh
# FOR_GOOD. Prints what a reset would delete or leave behind, and is not kubeadm's own to make again.
# "move PATH" holds keys or data, and must not stay. "copy PATH" goes with the reset.
set +e
exec 2>/dev/null
state=/var/lib/kubewright
[ -z "$(ls -A $state/backups)" ] || echo "move $state/backups"
[ -z "$(ls -A $state/snapshots)" ] || echo "move $state/snapshots"
find $state/originals/etc/kubernetes -type f ! -name '*.absent' | sed 's/^/move /'

ca=$(base64 -w 0 /etc/kubernetes/pki/ca.crt)
if [ -n "$ca" ]; then
    find /root /root/.kube /home/*/ /home/*/.kube $state/originals/root/.kube -maxdepth 1 -type f -size -1024k \
        -exec grep -lF -- "$ca" {} + | while read -r path; do
        [ "$path" = /root/.kube/config ] && cmp -s "$path" /etc/kubernetes/admin.conf || echo "move $path"
    done
fi

kubeadms='(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf|tmp/.*'
kubeadms=$kubeadms'|manifests/(etcd|kube-(apiserver|controller-manager|scheduler))[.]yaml|manifests/[.]kubelet-keep'
kubeadms=$kubeadms'|pki/(ca|sa|apiserver(-(etcd|kubelet)-client)?|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)'
{
    find /etc/kubernetes/ -type f
    sed -n 's/^ *- --encryption-provider-config=//p' /etc/kubernetes/manifests/kube-apiserver.yaml
} | grep -vxE "/etc/kubernetes/($kubeadms)" | sort -u | while read -r path; do
    case $path in
    /etc/kubernetes/pki/* | /etc/kubernetes/manifests/*) echo "copy $path" ;;
    # A node that stays in the file needs these again when it joins.
    *) [ "$1" = true ] && grep -qE 'PRIVATE KEY|client-key-data|EncryptionConfiguration' "$path" && echo "move $path" ;;
    esac
done
exit 0
