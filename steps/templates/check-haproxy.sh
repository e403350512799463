#!/bin/bash
# Managed by kubewright. Usage: check-haproxy ADDRESS PORT alive|serving
# A fourth argument is another check that must pass. It is slower, so its success counts for ten seconds.
exec 3<>"/dev/tcp/$1/$2" || exit 1
printf 'GET / HTTP/1.0\r\n\r\n' >&3
read -r -t 2 _ status _ <&3 || exit 1

has_quorum() {
    if { exec 4<>/dev/tcp/127.0.0.1/2381; } 2>/dev/null; then
        printf 'GET /health?exclude=NOSPACE HTTP/1.0\r\n\r\n' >&4
        read -r -t 1 _ health _ <&4 && [ "$health" = 200 ]
    else
        [ "$status" = 200 ]
    fi
}
# Of the control planes, this one included.
reaches_a_majority() {
    hosts=$(awk '$1 == "server" { sub(/:.*/, "", $3); print $3 }' /etc/haproxy/haproxy.cfg)
    reached=$(for host in $hosts; do
        # shellcheck disable=SC2016
        timeout 1 bash -c ': <>"/dev/tcp/$0/$1" || : <>"/dev/tcp/$0/2380"' "$host" "$1" 2>/dev/null && echo "$host" &
    done | wc -l)
    [ $((2 * reached)) -gt "$(wc -w <<<"$hosts")" ]
}

if [ -n "${4-}" ]; then
    # A member that is cut off hears no VRRP peer, so no priority would keep the VIP from it.
    [ ! -d /var/lib/etcd/member ] || has_quorum || reaches_a_majority "$2" || exit 1
    passed=/run/kubewright-member
    IFS=. read -r now _ </proc/uptime
    if [ ! -s $passed ] || [ $((now - $(<$passed))) -ge 10 ]; then
        "$4" || exit 1
        echo "$now" >$passed
    fi
fi
[ "$3" = alive ] || [ "$status" = 200 ]
