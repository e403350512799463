#!/bin/sh
state=/var/lib/kubewright

# UNIT PATH LINES_THAT_MATTER
balancer() {
    [ -s "$2" ] && [ ! -e "$state/originals$2" ] && [ ! -e "$state/originals$2.absent" ] || return 0
    if is_package_default "$2" || grep -qsxF "$(sha256sum <"$2" | cut -c 1-64) $2" "$state/checksums"; then return; fi
    echo "config $2"
    if systemctl --quiet is-active "$1"; then echo "running $1"; fi
    grep -E "^[[:space:]]*($3)" "$2" | head -n 12 | sed "s|^[[:space:]]*|setting $2: |"
}
balancer haproxy /etc/haproxy/haproxy.cfg 'frontend|listen|backend|bind'
balancer keepalived /etc/keepalived/keepalived.conf 'vrrp_instance|virtual_server|include|[0-9]+[.]'

# WHOSE WHAT, with one line for each on standard input.
count() {
    number=$(sort -u | grep -c .) && echo "workload $1 has $number $2"
}
root=$(sed -n 's/.*"data-root" *: *"\([^"]*\)".*/\1/p' /etc/docker/daemon.json 2>/dev/null)
root=${root:-/var/lib/docker}
in_docker() {
    # Asking would start a daemon that was stopped on purpose.
    if systemctl --quiet is-active docker.socket && ! systemctl --quiet is-active docker.service; then return; fi
    timeout 2 docker -H unix:///var/run/docker.sock "$@" --quiet --no-trunc | sed 's/^sha256://'
} 2>/dev/null
in_containerd() {
    if [ -S /run/containerd/containerd.sock ]; then ctr --connect-timeout=1s "$@" --quiet; fi
} 2>/dev/null
names_in() { find "$@" -mindepth 1 -maxdepth 1 -printf '%f\n' 2>/dev/null; }
{ in_docker ps --all; names_in "$root/containers"; } | count Docker 'container(s)'
{ in_docker images; names_in "$root"/image/*/imagedb/content/sha256; } | count Docker 'image(s)' ||
    in_containerd -n moby images list | count Docker 'image(s)'
for namespace in $(in_containerd namespaces list | grep -vxE 'k8s.io|moby'); do
    in_containerd -n "$namespace" containers list | count "containerd's namespace $namespace" 'container(s)'
done

# NAME PATH...
installed() {
    name=$1
    shift
    for path; do
        if [ -e "$path" ]; then echo "workload $name is installed: $path exists" && return; fi
    done
}
installed k3s /var/lib/rancher/k3s /etc/systemd/system/k3s.service /etc/systemd/system/k3s-agent.service /usr/local/bin/k3s
installed RKE2 /var/lib/rancher/rke2 /usr/local/bin/rke2 /usr/bin/rke2
installed MicroK8s /var/snap/microk8s /snap/bin/microk8s
installed k0s /var/lib/k0s
exit 0
