#!/bin/bash
# Managed by kubewright. Fails on a control plane that was removed from the cluster while it was away.
# Only another member's word counts: while none answers, the last verdict stands.
pki=/etc/kubernetes/pki/etcd
own=$(sed -n 's/^ *- --initial-advertise-peer-urls=//p' /etc/kubernetes/manifests/etcd.yaml 2>/dev/null)
[ -n "$own" ] && [ -d /var/lib/etcd/member ] || exit 0

members_of() {
    printf 'GET /members HTTP/1.0\r\n\r\n' |
        timeout 2 openssl s_client -quiet -verify_return_error -connect "$1:2380" \
            -CAfile "$pki/ca.crt" -cert "$pki/peer.crt" -key "$pki/peer.key" 2>/dev/null | grep -a peerURLs
}
answers=$(awk '$1 == "server" { sub(/:.*/, "", $3); print $3 }' /etc/haproxy/haproxy.cfg | while read -r peer; do
    [ "$own" = "https://$peer:2380" ] || members_of "$peer" &
done)
verdict=/var/lib/etcd/member/kubewright-removed
case $answers in
'') ;;
*"\"$own\""*) rm -f "$verdict" ;;
*) : >"$verdict" ;;
esac
[ ! -e "$verdict" ]
