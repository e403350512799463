#!/bin/sh
# CONFIG, which is empty while the cluster can be asked for its own.
backup=$(dated_backup)
copy_folders "$backup" /etc/kubernetes
echo "the old certificates were copied to $backup"

unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
if [ -z "$1" ]; then
    kubeadm certs renew all
else
    printf %s "$1" | kubeadm certs renew all --config /dev/stdin
fi

# A workload may be called etcd too, but it has no file of /etc/kubernetes on the node's own network.
process_of() {
    for comm in $(grep -lsx "$1" /proc/[0-9]*/comm || true); do
        process=${comm%/comm}
        if [ "$(readlink "$process/ns/net")" = "$(readlink /proc/1/ns/net)" ] &&
            grep -qsa /etc/kubernetes/ "$process/cmdline"; then
            echo "${process#/proc/}"
        fi
    done
}

# The kubelet starts each again. Unlike moving its manifest away, this leaves nothing to undo if it is cut short.
for name in kube-apiserver etcd kube-controller kube-scheduler; do
    for pid in $(process_of "$name"); do
        echo "restarting $name"
        kill "$pid" 2>/dev/null || true
        timeout 8 tail -s 0.2 -f --pid="$pid" /dev/null || kill -KILL "$pid" 2>/dev/null || true
    done
done

# Pods that have long been crashing would otherwise wait up to five minutes for their next try.
if [ -n "$1" ]; then systemctl restart kubelet; fi

# The timer has nothing left to do.
rm -f /var/lib/kubewright/renewing
systemctl reset-failed kubewright-renew.service 2>/dev/null || true
