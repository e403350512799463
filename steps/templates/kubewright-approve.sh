#!/bin/sh
# Managed by kubewright.
# kubewright-approve [NODE]
# Approves a kubelet's request for a serving certificate if the node is in /etc/kubewright/kubelets, has asked for
# itself, and wants no names but its own name and address. Any other request stays pending.
set -eu
unset HTTPS_PROXY https_proxy

kube() {
    kubectl --kubeconfig=/etc/kubernetes/admin.conf --cache-dir=/run/kubewright/kubectl-cache --request-timeout=20s "$@"
}

in_hex() { od -An -v -tx1 | tr -d '\n'; }

# ADDRESS NAME. The extension subjectAltName with just those two, in DER.
extension() {
    printf ' 06 03 55 1d 11 04 %02x 30 %02x 82 %02x' $((${#2} + 10)) $((${#2} + 8)) ${#2}
    printf %s "$2" | in_hex
    printf ' 87 04'
    for byte in $(echo "$1" | tr . ' '); do printf ' %02x' "$byte"; done
}

# ADDRESS NAME PEM. Bytes are compared, since a name may hold anything that a listing would show between names.
is_its_own() {
    body=$(printf '%s\n' "$3" | sed '1d;$d')
    case $body in *[!A-Za-z0-9+/=[:space:]]*) return 1 ;; esac
    der=$(echo "$body" | base64 -d | in_hex)
    [ "$(echo "$body" | base64 -d | base64 -w 64)" = "$body" ] &&
        [ "$(printf '%s\n' "$3" | head -n 1)" = '-----BEGIN CERTIFICATE REQUEST-----' ] &&
        [ "$(echo "$der" | grep -o ' 06 03 55 1d 11' | wc -l)" = 1 ] &&
        echo "$der" | grep -qF "$(extension "$1" "$2")"
}

pending=$(kube get certificatesigningrequests --field-selector=spec.signerName=kubernetes.io/kubelet-serving \
    --output=go-template='{{range .items}}{{if not .status.conditions}}{{urlquery .metadata.name}} {{urlquery .spec.username}} {{.spec.request}}
{{end}}{{end}}') || exit 75

echo "$pending" | while read -r request user encoded; do
    name=${user#system%3Anode%3A}
    case $request in '' | -* | *[!a-z0-9-]*) continue ;; esac
    if [ "$name" = "$user" ] || [ "$name" != "${1:-$name}" ]; then continue; fi
    while read -r address listed; do
        [ "$listed" = "$name" ] || continue
        if is_its_own "$address" "$name" "$(echo "$encoded" | base64 -d)"; then
            kube certificate approve "$request" </dev/null || true
        elif [ $# -gt 0 ]; then
            echo "$request asks for other names than $name and $address"
        fi
    done </etc/kubewright/kubelets
done
