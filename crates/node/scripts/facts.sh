#!/bin/sh
# MODULE... Prints lines of "key value". Works on any Linux, so that an unsupported one can be named.
set +eu
say() { printf '%s %s\n' "$1" "$2"; }
each() { sed "s/^/$1 /"; }
say_file() {
    line=
    read -r line <"$2"
    say "$1" "$line"
}
exec 2>/dev/null
# By this, a command of ours that hangs can be found.
export KUBEWRIGHT_SURVEY=1

say hostname "$(uname -n)"
say_file machine-id /etc/machine-id
say_file product-uuid /sys/class/dmi/id/product_uuid
# shellcheck disable=SC1091
(. /etc/os-release && say os-id "$ID" && say os-version "$VERSION_ID" && say os-name "$PRETTY_NAME")
# Enterprise Linux 6 has no os-release.
[ -e /etc/os-release ] || awk '{ print "os-name", $0; print "os-id", ($1 == "Red" ? "rhel" : tolower($1))
    sub(/.* release /, ""); print "os-version", $1; exit }' /etc/redhat-release
say kernel "$(uname -r)"
say architecture "$(package_architecture)"
[ -e /proc/sys/crypto/fips_enabled ] && grep -qx 1 /proc/sys/crypto/fips_enabled && echo fips
[ -e /sys/fs/selinux/enforce ] && echo selinux
say cpus "$(nproc)"
awk '/^MemTotal:/ { print "memory-kb", $2 } /^CapBnd:/ { print "capabilities", $2 }
    /^Max open files/ { print "open-files", $5 }' /proc/meminfo /proc/1/status /proc/1/limits
df -Pm /var/lib | awk 'NR == 2 { print "disk-total-mb", $2; print "disk-free-mb", $4 }'
data_dir_facts
boot_facts
[ -d /run/systemd/system ] && echo systemd
systemd-detect-virt --quiet --container && echo container
systemd-detect-virt --quiet --private-users && echo user-namespace
say cgroups "$(stat -f -c %T /sys/fs/cgroup)"

say addresses "$(ip -json address show)"
say routes "$(ip -json -Numeric -4 route show)"
resolver=/etc/resolv.conf
[ -d /run/systemd/resolve ] && systemctl --quiet is-active systemd-resolved && resolver=/run/systemd/resolve/resolv.conf
awk '$1 == "nameserver" { print $1, $2 }' "$resolver"
say resolver "$resolver"
# A run that was killed while it tried the ports has left listeners, which the next one ends.
lent=$([ -d /run/kubewright-ports ] && grep -lsxz KUBEWRIGHT_LISTENER=1 /proc/[0-9]*/environ | cut -d / -f 3 | tr '\n' '|')
ss -ltnp | tail -n +2 | grep -vE "pid=(${lent}none)," | each listener
active_firewalls | each firewall

if [ -e /etc/chrony/conf.d/kubewright.conf ] || [ -e /etc/systemd/timesyncd.conf.d/kubewright.conf ] ||
    grep -qx '# BEGIN kubewright' /etc/chrony.conf; then
    say time-source managed
elif systemctl --quiet is-active chrony chronyd systemd-timesyncd ntp ntpsec openntpd &&
    [ "$(timeout 3 timedatectl show --value -p NTPSynchronized)" = yes ]; then
    say time-source own
fi
awk 'NR > 1 { print "swap", $1 }' /proc/swaps

built_in=$(gzip -dc /proc/config.gz | awk -F = '/^CONFIG_(OVERLAY|BR_NETFILTER|IP_VS|NF_).*=y$/ { printf "%s ", tolower($1) }')
for module; do
    # A feature that is built into the kernel does not always show under /sys/module.
    case $module in
    overlay) grep -qw overlay /proc/filesystems && continue ;;
    br_netfilter) [ -d /proc/sys/net/bridge ] && continue ;;
    esac
    [ -d "/sys/module/$module" ] && continue
    case " $built_in" in *" config_$module "*) continue ;; esac
    modprobe --quiet --dry-run "$module" || say missing-module "$module"
done

installed_packages containerd containerd.io docker.io docker-ce runc kubeadm kubelet kubectl kubernetes-cni \
    cri-tools haproxy keepalived chrony systemd-timesyncd | each package

say ca "$(sha256sum </etc/kubernetes/pki/ca.crt | cut -c 1-64)"
[ -e /etc/kubernetes/admin.conf ] && echo admin-conf
[ -e /etc/kubernetes/kubelet.conf ] && echo kubelet-conf
for manifest in /etc/kubernetes/manifests/*.yaml; do
    name=${manifest##*/}
    [ -e "$manifest" ] && say static-pod "${name%.yaml}"
done
[ -d /var/lib/etcd/member ] && echo etcd-data
sed -n 's|^ *server: https://|endpoint |p' /etc/kubernetes/admin.conf
sed -n 's|^ *server: https://|server |p' /etc/kubernetes/kubelet.conf
sed -n 's/^ *- --secure-port=/api-port /p; s/^ *- --advertise-address=/advertised /p
    s|^ *image: \(.*\)/kube-apiserver[:@].*|image-repository \1|p' \
    /etc/kubernetes/manifests/kube-apiserver.yaml
awk '$1 == "server" { sub(/:.*/, "", $3); print "backend", $3 }' /etc/haproxy/haproxy.cfg
kubelet_settings '' | sed -n 's/^cgroupDriver:/cgroup-driver/p'
for config in /etc/cni/net.d/*.conf /etc/cni/net.d/*.conflist /etc/cni/net.d/*.json; do
    [ -e "$config" ] && say cni-config "${config##*/}"
done

# What matters only until the node has been taken over.
if [ ! -e /var/lib/kubewright/node.json ]; then
    grep -q '^# BEGIN ANSIBLE K8S CLUSTER HOSTS' /etc/hosts && echo playbook
    # A proxy's login stays on the node.
    grep -hiE '^ *(export +)?(https?_)?proxy *=|^ *Acquire::https?::Proxy ' /etc/environment /etc/profile.d/*proxy*.sh \
        /etc/dnf/dnf.conf /etc/apt/apt.conf /etc/apt/apt.conf.d/* |
        sed -n 's|://.*@|://|; s|.*\(https\{0,1\}://[A-Za-z0-9._:-]*\).*|proxy \1|p'
    # Only local filesystems are asked for their size, since a remote one can hang.
    findmnt --fstab --raw --noheadings --types ext4,xfs,btrfs --output TARGET | while read -r disk; do
        case $disk in / | /boot* | /home | /tmp | /usr* | /var | /var/*) continue ;; esac
        mountpoint -q "$disk" && [ -z "$(find "$disk" -mindepth 1 -maxdepth 1 ! -name lost+found -print -quit)" ] &&
            say spare-disk "$(df -Pm "$disk" | awk 'NR == 2 { print $4 }') $disk"
    done
    # A disk with a filesystem, a partition table or a mount has more fields. A container would list its host's.
    systemd-detect-virt --quiet --container ||
        timeout 3 lsblk --raw --noheadings --nodeps --bytes --paths --output NAME,SIZE,TYPE,FSTYPE,PTTYPE,MOUNTPOINT |
        awk 'NF == 3 && $3 == "disk" { printf "spare-disk %d %s\n", $2 / 1048576, $1 }'
    # An init makes its first Deployment last of all. A database too large to search is in use.
    timeout 3 grep -qaF /registry/deployments/ /var/lib/etcd/member/snap/db
    case $? in 0 | 124) echo deployed ;; esac
    # kubelet.conf names this file before a join has got it, and an init has the file long before naming it.
    certificate=$(sed -n 's/^ *client-certificate: *//p' /etc/kubernetes/kubelet.conf)
    [ -e "$certificate" ] && echo certified
    openssl x509 -noout -subject -in "$certificate" </dev/null |
        sed -n 's/.*CN *= *system:node:\([^,/ ]*\).*/node-name \1/p'

    keepalived=/etc/keepalived/keepalived.conf
    awk '$1 == "virtual_router_id" { print "router-id", $2 }' "$keepalived"
    awk '$1 ~ /^(include|virtual_server|virtual_routes|use_vmac|vrrp_sync_group|notify.*)$/ ||
        $1 == "vrrp_instance" && instances++ { print "customised", FILENAME ":", $1, $2 }' "$keepalived"
    tr '{}' '[\n*]' <"$keepalived" | awk -v file="$keepalived" '
        $1 ~ /^[a-z_]+$/ { inside = $1 ~ /^virtual_ipaddress/ }
        inside && $1 ~ /^[0-9a-f]+[.:]/ { print "customised", file ": virtual_ipaddress", $1 }'
    awk '$1 == "bind" { print "customised", FILENAME ":", $1, $2 }' /etc/haproxy/haproxy.cfg

    config=/etc/containerd/config.toml
    if [ -s "$config" ] && ! grep -q '^# Managed by kubewright' "$config" &&
        { [ -e /etc/kubernetes/kubelet.conf ] || ! is_package_default "$config"; }; then
        say containerd-config "$(base64 -w 0 "$config")"
        say containerd-defaults "$(containerd config default | base64 -w 0)"
    fi
    find /etc/containerd/conf.d -name '*.toml' | sed 's/$/: no longer imported/' | each customised
fi
if [ ! -e /var/lib/kubewright/completed ]; then
    # A pod's logs outlive it, and its folder does not.
    for logs in /var/log/pods/*_*_*; do
        case ${logs##*/} in kube-system_* | kube-flannel_* | calico-system_* | tigera-operator_*) continue ;; esac
        [ -d "/var/lib/kubelet/pods/${logs##*_}" ] && echo workloads && break
    done
fi
[ -e /var/lib/kubewright/completed ] && echo completed-marker
say issued "$(stat -c %Y /etc/kubernetes/pki/apiserver.crt)"
for mark in /var/lib/kubewright/unfinished/*.json; do
    [ -e "$mark" ] || continue
    say unfinished "$(cat "$mark")"
done
[ ! -e /run/kubewright/lock ] || flock -n /run/kubewright/lock true || echo locked
for copy in /var/lib/etcd/kubewright-snapshot.db* /var/lib/etcd/restored /var/lib/kubewright/backups/restoring.db*; do
    [ -e "$copy" ] && say stray-copy "$copy"
done
say record "$(tr -d '\n' </var/lib/kubewright/node.json)"
# Some releases of the Rust coreutils ignore the width in %3N.
date '+%s %N' | awk '{ printf "clock-ms %s%03d\n", $1, $2 / 1000000 }'
