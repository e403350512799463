#!/bin/sh
# A node's first process: shields the host's kernel, then becomes systemd.
set -eu

# Lays a private file with the text on standard input over $1.
cover() {
    copy=/run/lab/$(echo "$1" | tr / _)
    cat >"$copy"
    mount --bind "$copy" "$1"
}

mkdir /run/lab
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys

# kubelet insists on writing these.
for key in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
    kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
    value=$(cat "/proc/sys/$key")
    echo "$value" | cover "/proc/sys/$key"
done

printf 'Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n' | cover /proc/swaps
cover /proc/sys/kernel/random/boot_id </proc/sys/kernel/random/uuid
if [ -e /sys/class/dmi/id/product_uuid ]; then
    sed -E 's/(.{8})(.{4})(.{4})(.{4})/\1-\2-\3-\4-/' /etc/machine-id | cover /sys/class/dmi/id/product_uuid
fi

# A new network namespace inherits this from the host; a fresh machine has it off.
echo 0 >/proc/sys/net/ipv4/ip_forward

# The lab boots a node again that has stopped and left this file.
rm -f /.lab-reboot
mkdir -p /run/systemd/system/reboot.target.wants
printf '%s\n' '[Unit]' DefaultDependencies=no Before=shutdown.target '[Service]' Type=oneshot \
    'ExecStart=/bin/touch /.lab-reboot' >/run/systemd/system/lab-reboot.service
ln -s ../lab-reboot.service /run/systemd/system/reboot.target.wants/

mount --make-rshared /
exec /sbin/init
