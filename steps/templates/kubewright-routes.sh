#!/bin/bash
# Managed by kubewright. Keeps the routes in /etc/kubewright/*.routes, and the pod network's NAT rules, in place.
# Usage: kubewright-routes watch|once|check|clear
set -u
protocol=@PROTOCOL@

wanted() { cat /etc/kubewright/*.routes 2>/dev/null; }
present() { ip -4 route show proto "$protocol"; }
# Destination and next hop, which is enough to tell two of these routes apart.
essence() { awk '{ print $1, $2, $3 }' | sort; }

# Runs its arguments once for each rule.
each_rule() {
    [ -r /etc/kubewright/pod-ranges ] || return 0
    local own all mark=(-m comment --comment kubewright)
    read -r own all </etc/kubewright/pod-ranges
    "$@" nat POSTROUTING -s "$own" ! -d "$all" "${mark[@]}" -j MASQUERADE &&
        "$@" filter FORWARD -s "$all" "${mark[@]}" -j ACCEPT &&
        "$@" filter FORWARD -d "$all" "${mark[@]}" -j ACCEPT
}
has_rule() { iptables --wait 5 -t "$1" -C "${@:2}" 2>/dev/null; }
add_rule() { has_rule "$@" || iptables --wait 5 -t "$1" -A "${@:2}"; }
drop_rule() { while has_rule "$@"; do iptables --wait 5 -t "$1" -D "${@:2}" || break; done; }

routes_in_place() { [ "$(wanted | essence)" = "$(present | essence)" ]; }

put_back() (
    flock 9
    if ! routes_in_place; then
        comm -13 <(wanted | essence) <(present | essence) | sed "s/.*/route delete & proto $protocol/" | ip -force -batch -
        wanted | sed "s/.*/route replace & proto $protocol/" | ip -force -batch -
    fi
    each_rule add_rule
) 9>/run/kubewright-routes.lock

case ${1-} in
check) routes_in_place && each_rule has_rule ;;
once) put_back ;;
clear)
    each_rule drop_rule
    ip -4 route flush proto "$protocol"
    ;;
watch)
    exec 3< <(ip -4 monitor address route)
    while true; do
        put_back
        # Wakes on any change, and twice a minute for a firewall reload, which the kernel does not announce.
        read -r -t 30 -u 3 _ || [ $? -gt 128 ] || exit 1
        sleep 0.5
        while read -r -t 0.05 -u 3 _; do :; done
    done
    ;;
*)
    echo "usage: kubewright-routes watch|once|check|clear" >&2
    exit 2
    ;;
esac
