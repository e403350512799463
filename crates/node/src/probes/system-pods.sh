#!/bin/sh
# SERVER
unset HTTPS_PROXY https_proxy
ready='{.status.conditions[?(@.type=="Ready")].status}'
state='.status.containerStatuses[*].state'
row="$ready|{.metadata.name}|{.spec.nodeName}|{$state.waiting.reason}{$state.terminated.reason}|{$state.waiting.message}"
pods=$(kubectl --kubeconfig=/etc/kubernetes/admin.conf --server="https://$1" --request-timeout=3s \
    --cache-dir=/run/kubewright/kubectl-cache --namespace=kube-system get pods \
    --field-selector=status.phase!=Succeeded,status.phase!=Failed --output="jsonpath={range .items[*]}$row{\"\\n\"}{end}") || exit 1
printf '%s\n' "$pods" | sed -n 's/^False|//p'
