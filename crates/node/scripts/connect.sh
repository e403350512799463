#!/bin/sh
# HOST PORT [ADDRESS_OF_A_LOCAL_POD]
host=$1 port=$2 pod=${3-}
set --
if [ -n "$pod" ]; then
    for namespace in /run/netns/cni-*; do
        if [ -n "$(nsenter --net="$namespace" ip -o address show to "$pod" 2>/dev/null)" ]; then
            set -- nsenter --net="$namespace"
            break
        fi
    done
    if [ $# -eq 0 ]; then
        echo "no pod on this node has the address $pod" >&2
        exit 1
    fi
fi
status=0
# shellcheck disable=SC2016
error=$(timeout 2 "$@" bash -c ': <>"/dev/tcp/$0/$1"' "$host" "$port" 2>&1) || status=$?
case $status:$error in
0:*) echo open ;;
124:*) echo timeout ;;
*refused*) echo refused ;;
*) echo unreachable ;;
esac
