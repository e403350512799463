#!/bin/sh
# RUN BOOT_ID. Reboots the node, unless that boot has ended already.
# shellcheck disable=SC2154
[ "$(boot_id)" = "$2" ] || exit 0
echo "$1 $2" >"$reboot_record"
sync "$reboot_record"
: >"$reboot_flag"
# Left to the shutdown, they would end only after the network has gone, and could hold it up for 90 s.
echo "stopping the remaining pods"
stop_pods || true
: >"$reboot_flag"
echo "rebooting"
systemctl reboot && exit 0
# The shutdown may have ended systemctl before it heard the answer.
[ "$(systemctl is-system-running)" != stopping ] || exit 0
rm -f "$reboot_record" "$reboot_flag"
systemctl start kubelet || true
exit 3
