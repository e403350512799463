#!/bin/sh
# KUBELET_CLIENT_PEM. Prints "== PATH" and then its certificates, never its key.
only_certificates() { sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p'; }
for file in /etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt "$1"; do
    [ -f "$file" ] || continue
    echo "== $file"
    only_certificates <"$file"
done
for name in admin super-admin controller-manager scheduler kubelet; do
    file=/etc/kubernetes/$name.conf
    [ -f "$file" ] || continue
    echo "== $file"
    sed -n 's/^ *client-certificate-data: *//p' "$file" | head -n 1 | base64 -d | only_certificates
done
