#!/bin/sh
# PROC

# PROCESS UNIT. A service that keeps crashing may have been started again since it was seen down.
is_current_attempt() {
    parent=$(sed -n 's/^PPid:.//p' "$1/status" 2>/dev/null)
    systemctl show -p MainPID -p ControlPID -- "$2" 2>/dev/null | cut -d = -f 2 | grep -vx 0 |
        grep -qxF -e "${1##*/}" -e "${parent:-0}"
}

at_work "$1" 'kubeadm|containerd|haproxy|keepalived' | while read -r pid name; do
    group=$(grep -sE '^0::|name=systemd:' "$1/$pid/cgroup" | head -n 1)
    case $group in
    *kubepods* | *docker* | *k3s* | *rke2* | *snap.*) continue ;;
    */"$name.service") if is_current_attempt "$1/$pid" "$name.service"; then continue; fi ;;
    esac
    unit=${group##*/}
    # Last, since an attempt that has failed meanwhile is no longer the service's either.
    if grep -qs '^State:.[^ZX]' "$1/$pid/status"; then echo "$pid $name ${unit:--}"; fi
done
