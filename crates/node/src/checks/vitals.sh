#!/bin/sh
# What the quick checks need of a node. `status` waits for it, so it starts few programs.
set +e
export LC_ALL=C

daemons='etcd|kube-apiserver|kube-controller|kube-scheduler|kubelet|containerd|kube-proxy|coredns|haproxy|keepalived'
grep -hsoE "^[0-9]+ \(($daemons)\) T" /proc/[0-9]*/stat | sed 's/^\([0-9]*\) (\(.*\)) T/frozen \2 \1/'

for folder in /var/lib/kubelet /var/lib/containerd /var/lib/etcd /var/log/pods /run/containerd; do
    [ -d "$folder" ] || continue
    [ -w "$folder" ] || echo "read-only $folder"
    set -- "$@" "$folder"
done
# Some filesystems have no count of inodes, and give 0 for both.
[ $# = 0 ] || stat -f -c '%a %d %c %n' "$@" | awk '$1 == 0 || $2 == 0 && $3 > 0 { print "full", $4 }'

if command -v ctr >/dev/null && ! grep -qsE 'crio\.sock|cri-dockerd' /var/lib/kubelet/kubeadm-flags.env; then
    echo containerd
    if ! plugins=$(timeout 4 ctr --connect-timeout 2s plugins list 2>&1); then
        echo "silent $(echo "${plugins:-no answer in time}" | tail -n 1)"
    elif ! echo "$plugins" | grep -qE 'grpc.* cri .* ok'; then
        echo "silent its CRI plugin is not at work"
    fi
    settings=$(grep -hsE '^ *(BinaryName|sandbox|sandbox_image) *= *.[^"'\'']' /etc/containerd/config.toml /etc/containerd/conf.d/*.toml)
    case $settings in *sandbox*) ;; *) settings=$(timeout 4 containerd config dump 2>/dev/null) ;; esac
    setting() { echo "$settings" | sed -nE "s/^ *($1) *= *[\"']([^\"']+)[\"'].*/\2/p"; }
    echo "pause $(setting 'sandbox|sandbox_image')"
    # systemd's own path, which is where containerd looks.
    PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin
    command -v containerd-shim-runc-v2 >/dev/null || echo "unusable containerd-shim-runc-v2 it is not installed"
    programs=$(setting BinaryName)
    # A runtime for some pods, such as a GPU's, is added beside runc.
    case $programs in '' | *nvidia*) programs="runc $programs" ;; esac
    for program in $programs; do
        if ! command -v "$program" >/dev/null; then
            echo "unusable $program it is not installed"
        elif ! said=$(timeout 4 "$program" --version 2>&1); then
            echo "unusable $program $(echo "${said:-it fails, and says nothing}" | tail -n 1)"
        fi
    done
fi

kubelet_settings '' | sed -n 's/^clusterDomain:/domain/p; s/^clusterDNS:/dns/p'
grep -ls -e '--leader-elect=false' /etc/kubernetes/manifests/*.yaml | sed 's|.*/\(.*\)\.yaml|unelected \1|'
# Not with `read`: dash takes a byte at a time, and a sysctl gives only its first that way.
grep -lsx 0 /proc/sys/net/ipv4/ip_forward /proc/sys/net/bridge/bridge-nf-call-iptables /proc/sys/net/ipv4/conf/*/forwarding |
    sed 's|^/proc/sys/net/[^/]*/|off |'
for link in cni0 flannel.1 vxlan.calico cilium_host cilium_vxlan; do
    [ -e "/sys/class/net/$link" ] && read -r flags <"/sys/class/net/$link/flags" && [ $((flags & 1)) = 0 ] && echo "down $link"
done
[ -e /sys/class/net/cni0 ] && addresses=$(ip -o -4 address show dev cni0) && [ -z "$addresses" ] && echo "bare cni0"
# The bridge plugin's names for pods' links.
for link in /sys/class/net/veth????????; do
    [ -e "$link" ] && [ ! -e "$link/master" ] && echo "unplugged ${link##*/}"
done
iptables --wait 2 -S
exit 0
