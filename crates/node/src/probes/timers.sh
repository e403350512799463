#!/bin/sh
for name in kubewright-renew kubewright-snapshot; do
    if systemctl --quiet is-active $name.timer; then echo "running $name"; else echo "stopped $name"; fi
    systemctl --quiet is-failed $name.service || continue
    show() { TZ=UTC systemctl show --value -p "$1" $name.service; }
    echo "failed $name $(show Result)"
    journalctl --quiet --no-pager --output=cat --identifier=$name --since="$(show InactiveExitTimestamp)" |
        tail -n 8 | cut -c 1-600 | sed "s/^/said $name /"
done
folder=/var/lib/kubewright/snapshots/
[ ! -d $folder ] || find $folder -maxdepth 1 -ignore_readdir_race -type f -name '*-snapshot.tar.gz' -printf 'snapshot %s %f\n'
