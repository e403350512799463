#!/bin/sh
# Only the certificates are printed: some of these files also hold keys.
first() { awk '/END CERTIFICATE/ { exit } inside { printf "%s", $0 } /BEGIN CERTIFICATE/ { inside = 1 }'; }
embedded() {
    sed -n "s/^ *$2-data: *//p" "$1" 2>/dev/null | while read -r data; do
        echo "$3 $1 $(printf %s "$data" | base64 -d 2>/dev/null | first)"
    done
}
echo "now $(date +%s)"
for file in /etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt /var/lib/kubelet/pki/kubelet-client-current.pem; do
    if [ -f "$file" ]; then echo "certificate $file $(first <"$file")"; fi
done
for name in admin super-admin controller-manager scheduler kubelet; do
    embedded "/etc/kubernetes/$name.conf" client-certificate certificate
done
embedded /etc/kubernetes/kubelet.conf certificate-authority trusts
embedded /root/.kube/config certificate-authority trusts
