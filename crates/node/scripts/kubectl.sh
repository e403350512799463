#!/bin/sh
# KUBECONFIG SERVER INPUT ARGUMENT...
kubeconfig=$1 server=$2 input=$3
shift 3
if [ ! -e "$kubeconfig" ]; then
    echo "$kubeconfig does not exist" >&2
    exit 1
fi
# The cluster is never behind the proxy that the node may use for the internet.
unset HTTPS_PROXY https_proxy
printf %s "$input" | TMPDIR=/dev/shm timeout 80 kubectl --kubeconfig="$kubeconfig" ${server:+"--server=$server"} \
    --cache-dir=/run/kubewright/kubectl-cache "$@"
