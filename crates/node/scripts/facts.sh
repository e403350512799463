#!/bin/sh
# MODULE... Prints lines of "key value". Works on any Linux, so that an unsupported one can be named.
set +eu
say() { printf '%s %s\n' "$1" "$2"; }
each() { sed "s/^/$1 /"; }
exec 2>/dev/null

say hostname "$(uname -n)"
say machine-id "$(cat /etc/machine-id)"
say product-uuid "$(cat /sys/class/dmi/id/product_uuid)"
# shellcheck disable=SC1091
(. /etc/os-release && say os-id "$ID" && say os-version "$VERSION_ID" && say os-name "$PRETTY_NAME")
say kernel "$(uname -r)"
say architecture "$(dpkg --print-architecture || uname -m)"
say cpus "$(nproc)"
awk '/^MemTotal:/ { print "memory-kb", $2 }' /proc/meminfo
df -Pm /var/lib | awk 'NR == 2 { print "disk-total-mb", $2; print "disk-free-mb", $4 }'
[ -d /run/systemd/system ] && echo systemd
systemd-detect-virt --quiet --container && echo container
systemd-detect-virt --quiet --private-users && echo user-namespace
say cgroups "$(stat -f -c %T /sys/fs/cgroup)"
awk '/^CapBnd:/ { print "capabilities", $2 }' /proc/1/status
awk '/^Max open files/ { print "open-files", $5 }' /proc/1/limits

say addresses "$(ip -json address show)"
say routes "$(ip -json -Numeric -4 route show)"
resolver=/etc/resolv.conf
systemctl --quiet is-active systemd-resolved && resolver=/run/systemd/resolve/resolv.conf
awk '$1 == "nameserver" { print $1, $2 }' "$resolver"
say resolver "$resolver"
ss -Hltnp | each listener

if [ -e /etc/chrony/conf.d/kubewright.conf ] || [ -e /etc/systemd/timesyncd.conf.d/kubewright.conf ]; then
    say time-source managed
elif systemctl --quiet is-active chrony systemd-timesyncd ntp ntpsec openntpd &&
    [ "$(timeout 3 timedatectl show -P NTPSynchronized)" = yes ]; then
    say time-source own
fi
awk 'NR > 1 { print "swap", $1 }' /proc/swaps

for module; do
    # A feature that is built into the kernel does not always show under /sys/module.
    case $module in
    overlay) grep -qw overlay /proc/filesystems && continue ;;
    br_netfilter) [ -d /proc/sys/net/bridge ] && continue ;;
    esac
    [ -d "/sys/module/$module" ] && continue
    zgrep -qix "CONFIG_$module=y" /proc/config.gz && continue
    modprobe --quiet --dry-run "$module" || say missing-module "$module"
done

# shellcheck disable=SC2016
dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' containerd containerd.io docker.io docker-ce runc \
    kubeadm kubelet kubectl kubernetes-cni cri-tools haproxy keepalived chrony systemd-timesyncd |
    sed -n 's/^installed /package /p'

say ca "$(sha256sum </etc/kubernetes/pki/ca.crt | cut -c 1-64)"
[ -e /etc/kubernetes/admin.conf ] && echo admin-conf
[ -e /etc/kubernetes/kubelet.conf ] && echo kubelet-conf
for manifest in /etc/kubernetes/manifests/*.yaml; do
    [ -e "$manifest" ] && say static-pod "$(basename "$manifest" .yaml)"
done
[ -d /var/lib/etcd/member ] && echo etcd-data
sed -n 's/^ *- --secure-port=/api-port /p' /etc/kubernetes/manifests/kube-apiserver.yaml
sed -n 's|^ *server: https://|endpoint |p' /etc/kubernetes/admin.conf
[ -e /var/lib/kubewright/completed ] && echo completed-marker
say record "$(tr -d '\n' </var/lib/kubewright/node.json)"
say clock-ms "$(date +%s%3N)"
