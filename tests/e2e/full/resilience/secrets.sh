#!/bin/sh
# Prints "KIND TEXT" for each secret on this node, or for a piece of it that is enough to know it by.
set +e
exec 2>/dev/null
each() { sed "s/^/$1 /"; }

grep -oE '[A-Za-z0-9+/]{43}=' /etc/kubernetes/pki/encryption.yaml | each storage-key
# etcd's log still has every token, encrypted, however long ago it was revoked. Each is within 2 kB of its Secret's start.
prefix=k8s:enc:secretbox:v1:key1:
for log in /var/lib/etcd/member/wal/*.wal; do
    LC_ALL=C grep -aboF "$prefix" "$log" | cut -d: -f1 | while read -r offset; do
        echo "sealed $(tail -c "+$((offset + ${#prefix} + 1))" "$log" | head -c 2048 | base64 -w 0)"
    done
done
awk '$1 == "auth_pass" { print $2 }' /etc/keepalived/keepalived.conf | each vrrp

find /etc/kubernetes/pki /var/lib/kubelet/pki -type f | while read -r file; do
    # The public half is in the certificate too: the start of an RSA key, and the end of an EC key.
    { sed -n '/BEGIN EC PRIVATE KEY/{n;p}' "$file"; sed -n '/BEGIN.*PRIVATE KEY/,/END/p' "$file" | tail -n +9; } |
        grep -E '^[A-Za-z0-9+/]{64}$' | each key
    # The form in which a key travels to another node.
    case $file in *.key) base64 -w 64 "$file" | sed -n 12p | each key ;; esac
done
sed -n 's/^ *client-key-data: //p' /etc/kubernetes/*.conf | cut -c 1025-1088 | grep . | each key
exit 0
