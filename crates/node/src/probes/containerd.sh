#!/bin/sh
# The whole configuration can hold registry passwords, so only chosen settings are printed.
command -v containerd >/dev/null || exit 0
if config=$(containerd config dump 2>&1); then
    printf '%s\n' "$config" | grep -E '^ *(disabled_plugins|sandbox_image|sandbox|SystemdCgroup|bin_dirs?) = '
else
    printf '%s\n' "$config" | tail -n 1 | sed 's/^/error /'
fi
systemctl --quiet is-active containerd || exit 0
plugins=$(ctr --connect-timeout 2s plugins ls 2>/dev/null) || exit 0
printf '%s\n' "$plugins" | awk '$2 == "cri" { status = $NF } END { print "plugin", status ? status : "absent" }'
printf '%s\n' "$plugins" | grep -q 'cri.*error' || exit 0
ctr plugins ls --detailed id==cri type==io.containerd.cri.v1 | sed -n 's/^[[:space:]]*Message:[[:space:]]*/error /p'
