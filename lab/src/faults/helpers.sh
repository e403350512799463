#!/bin/sh
# What every fault's scripts can use.
# shellcheck disable=SC2034
CONTAINERD=/etc/containerd/config.toml HAPROXY=/etc/haproxy/haproxy.cfg KEEPALIVED=/etc/keepalived/keepalived.conf

keep() { mkdir -p "/root/kept${1%/*}" && cp -a "$1" "/root/kept$1"; }
take() { keep "$1" && rm "$1"; }
put_back() { cp -a "/root/kept$1" "$1"; }

# The unit may well fail: that is the point.
restart() { systemctl reset-failed "$1" 2>/dev/null || true; timeout 20 systemctl restart "$1" 2>/dev/null || true; }
runs() { systemctl --quiet is-active "$1"; }

# COMMAND... For what the drill before may have restarted. etcd, for one, refuses to change its
# members for five seconds after any has reconnected.
persist() {
    deadline=$(($(date +%s) + 45))
    until "$@"; do
        [ "$(date +%s)" -lt "$deadline" ] || return
        sleep 1
    done
}

# Something that outlives the script, until `dismiss`.
linger() { systemd-run --quiet --collect --unit=lab-fault "$@"; }
dismiss() { systemctl stop lab-fault 2>/dev/null || true; }

# PORT [PERL]
listen() {
    # shellcheck disable=SC2016
    linger "${2:-perl}" -MIO::Socket::INET -e 'my $s = IO::Socket::INET->new(LocalPort => shift, Listen => 1, ReuseAddr => 1) or die; sleep' "$1"
    until listens "$1" ''; do sleep 0.1; done
}
# PORT PROGRAM
listens() { ss -Hltnp "sport = :$1" | grep -q "\"$2"; }

holds_vip() { [ -n "$(ip -o address show to "$VIP")" ]; }
cri_works() { ctr --connect-timeout 1s plugins ls | grep -q ' cri .* ok'; }
sandbox_image() { containerd config dump | sed -n 's/^ *sandbox_image = "\(.*\)"/\1/p'; }
has_image() { ctr -n k8s.io images ls -q | grep -qF "$1"; }

# KUBECONFIG ARGUMENT...
api() { config=$1 && shift && kubectl --kubeconfig "$config" --request-timeout 3s "$@"; }
# KUBECONFIG CERTIFICATE
trust() { sed -i "s|\(certificate-authority-data:\).*|\1 $(base64 -w 0 "$2")|" "$1"; }
# CERTIFICATE
other_ca() { openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=kubernetes -keyout /root/old-ca.key -out "$1"; }
etcdctl() {
    pki=/etc/kubernetes/pki/etcd
    api /etc/kubernetes/admin.conf --request-timeout 20s -n kube-system exec "etcd-$(uname -n)" -- etcdctl \
        --cacert $pki/ca.crt --cert $pki/peer.crt --key $pki/peer.key "$@"
}
# A member that removes itself may stop before it has answered.
leave_etcd() {
    etcdctl member remove "$(etcdctl member list | grep "$ADDRESS:" | cut -d , -f 1)" || ! listens 2379 etcd
}
# NAME. Another node may be making the same one.
ensure_configmap() {
    api /etc/kubernetes/admin.conf create configmap "$1" || api /etc/kubernetes/admin.conf get configmap "$1"
}

# IMAGE
run_pod() {
    api /etc/kubernetes/admin.conf -n kube-system run lab-fault --image "$1" \
        --overrides "{\"spec\": {\"nodeName\": \"$(uname -n)\"}}"
}
delete_pod() { api /etc/kubernetes/admin.conf -n kube-system delete pod lab-fault --force --wait=false; }
no_pull_fails() { ! api /etc/kubernetes/admin.conf -n kube-system get pods | grep -qE 'ErrImage|ImagePull'; }

# ARGUMENT...
system() { api /etc/kubernetes/admin.conf --request-timeout 20s -n kube-system "$@"; }
# OBJECT. The comment keeps kubectl from taking YAML's braces for JSON.
create() { printf '# YAML\n%s\n' "$1" | system create -f -; }
admits_pods() { api /etc/kubernetes/admin.conf run lab-fault --image none --dry-run=server; }
dns_listens() { timeout 1 bash -c ': <>/dev/tcp/10.96.0.10/53'; }
# SED_SCRIPT
edit_corefile() {
    system get configmap coredns -o yaml | sed "$1" | system replace -f -
    system delete pods -l k8s-app=kube-dns --force --wait=false
}
# ARGUMENT... Needs no API.
own_etcdctl() {
    pki=/etc/kubernetes/pki/etcd
    nsenter --target "$(ps -o pid= -C etcd | tr -d ' ')" --mount /usr/local/bin/etcdctl --command-timeout 2s \
        --endpoints https://127.0.0.1:2379 --cacert $pki/ca.crt --cert $pki/peer.crt --key $pki/peer.key "$@"
}
