#!/bin/bash
# Managed by kubewright. Usage: check-haproxy ADDRESS PORT alive|serving
# A fourth argument is another check that must pass. It is slower, so its success counts for ten seconds.
exec 3<>"/dev/tcp/$1/$2" || exit 1
printf 'GET / HTTP/1.0\r\n\r\n' >&3
read -r -t 2 _ status _ <&3 || exit 1
if [ -n "${4-}" ]; then
    passed=/run/kubewright-member
    IFS=. read -r now _ </proc/uptime
    if [ ! -s $passed ] || [ $((now - $(<$passed))) -ge 10 ]; then
        "$4" || exit 1
        echo "$now" >$passed
    fi
fi
[ "$3" = alive ] || [ "$status" = 200 ]
