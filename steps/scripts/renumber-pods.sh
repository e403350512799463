#!/bin/sh
# Ends the sandbox of each pod that has a network of its own, and deletes their bridge. The kubelet makes both anew.
sandboxes=$(ctr -n k8s.io containers list -q 'labels."io.cri-containerd.kind"==sandbox')
ctr -n k8s.io tasks list | while read -r id pid _; do
    if echo "$sandboxes" | grep -qxF "$id" && [ "$(readlink "/proc/$pid/ns/net")" != "$(readlink /proc/1/ns/net)" ]; then
        ctr -n k8s.io tasks kill --signal KILL "$id" </dev/null || true
    fi
done
ip link delete cni0
