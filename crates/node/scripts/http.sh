#!/bin/sh
# plain|tls HOST PORT REQUEST CA PROXY PROXY_USER PROXY_PASSWORD. Prints the raw response.
# A minimal system has no curl. Exit status 3: it has no openssl either, and the port is open.
kind=$1 host=$2 port=$3 request=$4 ca=$5 proxy=$6 user=$7 password=$8
limit=8
# shellcheck disable=SC2016
connect='exec 3<>"/dev/tcp/$0/$1" && cat >&3 && head -c "$2" <&3'
first_host=$host first_port=$port
if [ -n "$proxy" ]; then first_host=${proxy%:*} first_port=${proxy##*:}; fi
if [ "$kind" = plain ]; then
    printf %s "$request" | timeout $limit bash -c "$connect" "$first_host" "$first_port" 65536
    exit
fi
if ! command -v openssl >/dev/null; then
    timeout $limit bash -c "$connect" "$first_host" "$first_port" 0 </dev/null
    exit 3
fi

authorities=$(mktemp -p /dev/shm)
trap 'rm -f "$authorities"' EXIT
{ printf '%s\n' "$ca"; cat /etc/ssl/certs/ca-certificates.crt 2>/dev/null || true; } >"$authorities"
case $host in
*:*) set -- -connect "[$host]:$port" -verify_ip "$host" ;;
*[!0-9.]*) set -- -connect "$host:$port" -verify_hostname "$host" -servername "$host" ;;
*) set -- -connect "$host:$port" -verify_ip "$host" ;;
esac
if grep -q BEGIN "$authorities"; then set -- "$@" -CAfile "$authorities"; fi
if [ -n "$proxy" ]; then set -- "$@" -proxy "$proxy"; fi
if [ -n "$user" ]; then set -- "$@" -proxy_user "$user" -proxy_pass env:PROXY_PASSWORD; fi
printf %s "$request" | PROXY_PASSWORD=$password timeout $limit openssl s_client -quiet -verify_quiet -verify_return_error "$@" | head -c 65536
