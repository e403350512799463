#!/bin/sh
# Records what real nodes answer, for the fake ones to repeat. It replaces the lab that is up.
set -eu
cd "$(dirname "$0")/recorded"
lab=${LAB:-cargo lab}
scripts=../../../crates/node/scripts

# NODE FILE SCRIPT [ARGUMENT...]
record() {
    node=$1 file=$2 script=$3
    shift 3
    $lab exec "$node" sh -c "$script" record "$@" >"$file" 2>&1 || true
}
facts=$(cat ../../../crates/node/src/packages/query.sh $scripts/facts.sh)
# shellcheck disable=SC2016
packages='dpkg-query -W -f "\${db:Status-Want} \${db:Status-Status} \${Package} \${Version}\n"'
get() { record master1 "$1.json" "kubectl --kubeconfig /etc/kubernetes/admin.conf get --raw '$2'"; }

$lab up --masters 1 --workers 1
record master1 facts.txt "$facts"
record master1 packages-bare.txt "$packages"
record master1 hosts.txt 'cat /etc/hosts'
record master1 sshd.txt 'sshd -T'
record master1 host-keys.txt 'cat /etc/ssh/ssh_host_ed25519_key.pub'
record master1 unknown-package.txt 'apt-get -q -y --simulate install no-such-package'

$lab jump kubewright apply --yes --accept-new-host-keys
record master1 facts-built.txt "$facts"
record master1 packages-built.txt "$packages"
record master1 images.txt 'ctr -n k8s.io images check'
record master1 kubeadm-images.txt 'kubeadm config images list --config /etc/kubewright/kubeadm.yaml 2>/dev/null'
record master1 etcd-members.txt "$(cat $scripts/etcdctl.sh)" member list
record master1 etcd-health.txt "$(cat $scripts/etcdctl.sh)" endpoint health --cluster
record master1 admin.conf "sed 's/\(key-data:\) .*/\1 cmVtb3ZlZA==/' /etc/kubernetes/admin.conf"
record master1 ca.crt 'cat /etc/kubernetes/pki/ca.crt'
record master1 apiserver.crt 'cat /etc/kubernetes/pki/apiserver.crt'
for pod in kube-apiserver kube-controller-manager kube-scheduler etcd; do
    record master1 $pod.yaml "cat /etc/kubernetes/manifests/$pod.yaml"
done
get node /api/v1/nodes/master1
get dns-pods '/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3Dkube-dns'
get config-maps /api/v1/namespaces/kube-system/configmaps
get lease /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/master1
