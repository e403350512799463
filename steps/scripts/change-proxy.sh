#!/bin/sh
# SERVER SECONDS NEW OLD DONE RECORD. The last four are patches: three of kube-proxy's ConfigMap, and one of kubewright's.
# Exits with 3 if the old settings are back and work.
server=$1 seconds=$2
unset HTTPS_PROXY https_proxy

kube() {
    kubectl --kubeconfig=/etc/kubernetes/admin.conf --server="$server" --cache-dir=/run/kubewright/kubectl-cache \
        --request-timeout=20s --namespace=kube-system "$@"
}

# CONFIGMAP PATCH
change() { printf %s "$2" | kube patch configmap "$1" --type=merge --patch-file=/dev/stdin; }

# Prints the new pods that have crashed twice.
crashing() {
    kube get pods --selector=k8s-app=kube-proxy --output='jsonpath={range .items[*]}{.metadata.annotations.kubewright/restarted} {.status.containerStatuses[0].restartCount} {.metadata.name}{"\n"}{end}' |
        sed -n "s/^$stamp [2-9] //p"
}

# kube-proxy has no readiness probe, so only lasting for a while shows that a pod works.
roll() {
    stamp=$(date +%s)
    kube patch daemonset kube-proxy --patch \
        '{"spec":{"minReadySeconds":4,"template":{"metadata":{"annotations":{"kubewright/restarted":"'"$stamp"'"}}}}}' || return
    until kube rollout status daemonset kube-proxy --watch=false | grep 'successfully rolled out'; do
        [ -z "$(crashing)" ] && [ "$(date +%s)" -lt $((stamp + seconds)) ] || return
        sleep 2
    done
}

change kube-proxy "$3"
if roll; then
    change kubewright-settings "$6"
    change kube-proxy "$5"
    exit
fi
pod=$(crashing | head -n 1)
said=$({ [ -z "$pod" ] || kube logs "$pod" --tail=20 || true; } 2>&1 | grep . | tail -n 1)
echo "kube-proxy is not healthy, so its old settings are put back"
change kube-proxy "$4"
if roll; then
    change kube-proxy "$5"
    echo "error: kube-proxy was not healthy with its new settings, and is healthy again with its old ones. It said: ${said:-nothing}" >&2
    exit 3
fi
echo "error: kube-proxy is not healthy with its old settings either, which are back. With the new, it said: ${said:-nothing}" >&2
exit 1
