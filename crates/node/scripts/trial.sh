#!/bin/sh
# COMPONENTS [PATH MODE BASE64 CHECKSUM]...
# Each line of COMPONENTS has a name, and its probe with the new files and with the old: a URL for a static pod, and
# for a service the image of a pod that it must start. Exits with 3 if the old files are back and work.
components=$1
shift
trial=/var/lib/kubewright/trial
unit=/etc/systemd/system/kubewright-trial.service
link=/etc/systemd/system/multi-user.target.wants/kubewright-trial.service
manifests=$(kubelet_settings '' | sed -n 's/^staticPodPath: //p')
canary=${manifests:-/etc/kubernetes/manifests}/kubewright-trial.yaml
began=$(date +%s)

end_trial() {
    rm -f "$trial/paths" "$canary"
    sync "$trial"
    rm -rf "$link" "$unit" "$trial"
}

# PATH MODE BASE64 CHECKSUM... If the node goes down from here on, it puts the old files back as it boots.
begin_trial() {
    install -d -m 700 "$trial"
    cat >"$trial/put-back" <<'END'
cd /var/lib/kubewright/trial || exit
while read -r copy path; do
    if [ -e "$copy" ]; then
        cp -p "$copy" "${path%/*}/.kubewright.old" && sync "${path%/*}/.kubewright.old" &&
            mv -f "${path%/*}/.kubewright.old" "$path" || exit
        if [ -e /sys/fs/selinux/enforce ]; then restorecon "$path"; fi
    else
        rm -f "$path"
    fi
done <paths
END
    cat >"$unit" <<END
# Managed by kubewright.
[Unit]
Description=Take back a change of settings that was cut short
Before=containerd.service kubelet.service
ConditionPathExists=$trial/paths
RequiresMountsFor=/var/lib/kubelet

[Service]
Type=oneshot
ExecStart=/bin/sh $trial/put-back
ExecStart=/bin/rm -rf $trial $link $unit
END
    mkdir -p "${link%/*}"
    ln -sf "$unit" "$link"
    echo "none $canary" >"$trial/list"
    while [ $# -gt 0 ]; do
        if [ -e "$1" ]; then cp -pL "$1" "$trial/$#"; fi
        echo "$# $(readlink -m "$1")" >>"$trial/list"
        shift 4
    done
    sync "$trial"/* "$unit" "${link%/*}"
    mv "$trial/list" "$trial/paths"
    sync "$trial"
}

write_files() {
    while [ $# -gt 0 ]; do
        echo "writing $1"
        write_file "$1" "$2" "$3" "$4"
        shift 4
    done
}

# NAME IMAGE. On a node that is full, the kubelet would evict a pod to make room for a static one.
can_start_canary() {
    most=$(kubelet_settings '' | sed -n 's/^maxPods: \([0-9]*\)$/\1/p')
    [ -n "$manifests" ] && { [ "$1" = kubelet ] || systemctl --quiet is-active kubelet; } &&
        [ "$(find /var/lib/kubelet/pods -mindepth 1 -maxdepth 1 | wc -l)" -lt "${most:-110}" ] &&
        in_containerd images list -q | grep -qxF "$2"
}

# POD IMAGE
start_canary() {
    mkdir -p "$manifests"
    cat >"$manifests/.kubewright.trial" <<END
apiVersion: v1
kind: Pod
metadata: { name: $1, namespace: kube-system }
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  containers: [{ name: pause, image: "$2", imagePullPolicy: Never }]
END
    mv -f "$manifests/.kubewright.trial" "$canary"
}

# NAME. Notes how it is before its files change.
remember() {
    process_of "$1" >"$trial/$1.pid"
    logs_of "$1" >"$trial/$1.logs"
}

# NAME PROBE. Fails at the third start, or when time is up.
await() {
    name=$1 probe=$2 pod='' good=0 silent=0 last='' deadline=$(($(date +%s) + 240))
    old=$(cat "$trial/$name.pid")
    : >"$trial/starts"
    if is_service "$name"; then
        echo "restarting $name"
        deadline=$((deadline - 150))
        systemctl daemon-reload
        systemctl reset-failed "$name" 2>/dev/null || true
        systemctl restart "$name" || return
        if can_start_canary "$name" "$probe"; then
            pod=kubewright-trial-$(date +%s)
            start_canary "$pod" "$probe"
        fi
    fi
    echo "waiting for $name to be healthy"
    while [ "$(date +%s)" -lt "$deadline" ] && [ "$(sort -u "$trial/starts" | wc -l)" -lt 3 ]; do
        pid=$(process_of "$name")
        if is_service "$name"; then
            systemctl show --value -p NRestarts "$name" >>"$trial/starts"
        else
            logs_of "$name" | grep -vxFf "$trial/$name.logs" >>"$trial/starts" || true
        fi
        if [ -z "$pid" ] || [ "$pid" != "$last" ]; then
            good=0
        elif is_service "$name"; then
            has_cri || [ "$name" = kubelet ] || [ $((silent += 1)) -lt 10 ] || return 1
            if has_cri && { [ -z "$pod" ] || runs_pod "$pod"; }; then good=$((good + 1)); else good=0; fi
        elif [ "$pid" != "$old" ]; then
            if answers "$probe"; then good=$((good + 1)); else good=0; fi
        elif [ "$name" = kube-apiserver ] && ! ss -Hltnp | grep -q "pid=$pid," && [ $((silent += 1)) -gt 5 ]; then
            # It takes no more requests, and would spend half a minute on watches that never end.
            kill -KILL "$pid" 2>/dev/null || true
        fi
        if [ "$good" -ge 3 ]; then return; fi
        last=$pid
        sleep 1
    done
    return 1
}

# NAME
its_error() {
    if ! is_service "$1"; then
        sort -u "$trial/starts" | while read -r log; do tail -n 40 "$log" 2>/dev/null || true; done | cut -d ' ' -f 4- | grep . ||
            journalctl -q -u kubelet --since "@$began" -o cat | grep -F "$1" | grep -F -e manifest -e Error
    else
        journalctl -q -u "$1" --since "@$began" -o cat
    fi | most_telling
}

# new|old. Prints the name of the first that is not healthy to $trial/failed.
await_all() {
    while read -r component new_probe old_probe; do
        [ -n "$component" ] || continue
        [ "$1" = new ] || new_probe=$old_probe
        echo "$component" >"$trial/failed"
        await "$component" "$new_probe" </dev/null || return
        rm -f "$canary"
    done <<END
$components
END
}

remember_all() { for component in $(echo "$components" | cut -d ' ' -f 1); do remember "$component"; done; }

if [ -e "$trial/paths" ]; then
    sh "$trial/put-back"
    end_trial
    systemctl try-restart containerd kubelet
    echo "error: an earlier change was cut short, and its old files have now been put back; run this again" >&2
    exit 1
fi
begin_trial "$@"
# A full disk, say, may stop this between two files.
trap 'sh "$trial/put-back" && end_trial' EXIT
trap 'exit 1' TERM
remember_all
write_files "$@"
if await_all new; then
    trap - EXIT
    end_trial
    exit
fi

failed=$(cat "$trial/failed")
said=$(its_error "$failed")
echo "$failed is not healthy, so its old files are put back"
# A pod whose new manifest the kubelet never took still runs as it should.
for component in $(echo "$components" | cut -d ' ' -f 1); do
    before=$(cat "$trial/$component.pid")
    remember "$component"
    if [ "$before" = "$(cat "$trial/$component.pid")" ]; then : >"$trial/$component.pid"; fi
done
sh "$trial/put-back"
trap end_trial EXIT
if await_all old; then
    echo "error: $failed was not healthy with its new settings, and is healthy again with its old ones. It said: $said" >&2
    exit 3
fi
echo "error: $(cat "$trial/failed") is not healthy with its old settings either, which are back. With the new, $failed said: $said" >&2
exit 1
