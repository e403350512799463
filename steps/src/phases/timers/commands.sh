#!/bin/sh
# For the tests: stands in for each program that the timers' scripts call, by the name of a link to it.
# It notes every call, and fails if $ROOT/broken has a part of it.
call="${0##*/} $*"
echo "$call" >>"$ROOT/calls"
if echo "$call" | grep -qFf "$ROOT/broken"; then echo "it broke" >&2 && exit 1; fi
case $call in
# Above any real process id.
ss*) for name in etcd kube-apiserver kube-controller kube-scheduler; do echo "users:((\"$name\",pid=99999999,fd=3))"; done ;;
"date +%s") echo $(($(wc -l <"$ROOT/calls") * 100)) ;;
date*) PATH=${PATH#*:} exec date "$@" ;;
df*) printf 'heading\ndisk 1000000 0 %s 0%% /\n' "$(cat "$ROOT/free")" ;;
*"snapshot save"*) cp "$ROOT/etcd.db" etcd.db ;;
*"endpoint status"*) echo '"DBSize" : 10240000' ;;
*"member list") printf '%s\n' '1, started, master1, https://192.0.2.11:2380, x, false' '2, started, master2, https://192.0.2.12:2380, x, false' ;;
*/registry/minions/*) printf '/registry/minions/%s\n\n' master1 worker1 ;;
*"lease grant"*) echo "lease 7 granted with TTL(900s)" ;;
*" txn") [ -s "$ROOT/turn" ] || awk '$1 == "put" { print $4 }' >"$ROOT/turn" ;;
*--print-value-only) cat "$ROOT/turn" ;;
"kubeadm version"*) echo v1.33.4 ;;
*.certificateAuthorities*) cat >/dev/null && echo "3.1e+08 ca false false" ;;
*check-expiration*) cat >/dev/null && echo "0 super-admin.conf false true" && cat "$ROOT/left" ;;
*"certs renew"*) cat >/dev/null && cp "$ROOT/lifetime" "$ROOT/left" ;;
*"phase control-plane"*) grep -v -e --v=4 "$ROOT/etc/kubernetes/manifests/kube-apiserver.yaml" >"$KUBEADM_INIT_DRYRUN_DIR/kube-apiserver.yaml" ;;
*"get configmap"*) echo "apiVersion: kubeadm.k8s.io/v1beta4" ;;
esac
