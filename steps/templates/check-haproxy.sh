#!/bin/bash
# Managed by kubewright. Usage: check-haproxy ADDRESS PORT alive|serving
exec 3<>"/dev/tcp/$1/$2" || exit 1
printf 'GET / HTTP/1.0\r\n\r\n' >&3
read -r -t 2 _ status _ <&3 || exit 1
[ "$3" = alive ] || [ "$status" = 200 ]
