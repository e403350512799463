#!/bin/sh
# SERVER PREFIX. Has the API server store each Secret again, until etcd itself shows that all begin with PREFIX.
server=$1 prefix=$2
unset HTTPS_PROXY https_proxy
root=$(sed -n 's/^ *- --etcd-prefix=//p' /etc/kubernetes/manifests/kube-apiserver.yaml)
root=${root:-/registry}

kube() {
    kubectl --kubeconfig=/etc/kubernetes/admin.conf --server="$server" --cache-dir=/run/kubewright/kubectl-cache "$@"
}

# An answer that did not come counts as one more.
left() {
    { (etcdctl get --prefix "${root%/}/secrets/" --write-out=fields --command-timeout=300s) || echo '"Value" : none'; } |
        grep -a '^"Value" : ' | cut -c 1-80 | grep -acvF "\"Value\" : \"$prefix" || true
}

for _ in 1 2 3; do
    count=$(left)
    if [ "$count" = 0 ]; then break; fi
    echo "rewriting $count Secrets"
    # An empty patch conflicts with no other writer, and is stored all the same if the key has changed.
    kube get secrets --all-namespaces --output=go-template='{{range .items}}apiVersion: v1
kind: Secret
metadata: { name: "{{.metadata.name}}", namespace: "{{.metadata.namespace}}" }
---
{{end}}' | kube patch --filename=- --type=merge --patch='{}' >/dev/null || true
done
count=$(left)
if [ "$count" != 0 ]; then
    echo "error: $count Secrets could not be rewritten, so the old key stays" >&2
    exit 1
fi
echo "every Secret has been rewritten"
