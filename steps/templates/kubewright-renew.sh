#!/bin/sh
# Managed by kubewright. Renews this control plane's certificates in their last 60 days.
# The control planes take turns through a key in etcd. etcd reads its certificates afresh for each connection, so it
# is not restarted, and its quorum is never at stake.
# shellcheck source=steps/templates/kubewright-timers.sh
. /usr/local/lib/kubewright/timers.sh
state=/var/lib/kubewright turn=/kubewright/renewing
node=$(flag etcd name) port=$(flag kube-apiserver secure-port) lease=''
if [ -z "$node" ] || [ -z "$port" ]; then fail "/etc/kubernetes/manifests lacks the control plane's pods"; fi

# Without a configuration, kubeadm would ask the API and then the internet for one.
offline() {
    { kubeadm_node && kubeadm_document ClusterConfiguration && echo "kubernetesVersion: $(kubeadm version -o short)"; } |
        kubeadm "$@" --config /dev/stdin
}

# certificates|certificateAuthorities. Prints "SECONDS NAME KEY_IS_ELSEWHERE" for the one that expires first.
first_to_expire() {
    list=$(offline certs check-expiration -o "jsonpath={range .$1[*]}{.residualTime} {.name} {.externallyManaged} {.missing}{\"\\n\"}{end}")
    echo "$list" | awk '$4 == "false" { printf "%.0f %s %s\n", $1, $2, $3 }' | sort -n | head -n 1 | grep . ||
        fail "kubeadm finds no $1"
}

fingerprint() { sha256sum </etc/kubernetes/pki/apiserver.crt | cut -c 1-64; }

# Keeps kubewright off this node until the script ends.
lock_the_node() {
    is_asked_for && return
    exec 9>>/run/kubewright/lock
    # A run that was killed may have left a job at work.
    if ! flock -w 5 9 || grep -qsa '/run/kubewright/job[s]/' /proc/[0-9]*/cmdline; then
        echo "kubewright is at work, so the renewal waits for the timer's next turn"
        exit 0
    fi
    echo "timer-$$ $$ kubewright-renew.timer, renewing the certificates of $node" >/run/kubewright/lock-holder
}

require_nothing_unfinished() {
    for mark in "$state"/unfinished/*.json; do
        [ ! -e "$mark" ] || fail "not renewed: an operation has not finished ($(basename "$mark" .json)). See \`kubewright status\`"
    done
}

# The key goes with its lease: when this script ends, or 15 minutes after its node has died.
try_for_the_turn() {
    etcdctl lease keep-alive --once "$lease" >/dev/null || return
    printf 'create("%s") = "0"\n\nput --lease=%s %s %s@%s\n\n\n' $turn "$lease" $turn "$node" "$lease" | etcdctl txn >/dev/null || return
    holder=$(etcdctl get $turn --print-value-only) || return
    [ "$holder" = "$node@$lease" ] || { echo "${holder%@*} is still renewing" && return 1; }
}
take_the_turn() {
    lease=$(echo "$said" | awk '$1 == "lease" { print $2 }')
    echo "waiting for its turn"
    within 1800 try_for_the_turn || fail "no turn came: $said"
}
trap '[ -z "$lease" ] || etcdctl lease revoke "$lease" >/dev/null 2>&1 || true' EXIT
trap 'exit 1' TERM

is_ready() { kubectl --server="https://$1:$port" --request-timeout=5s get --raw=/readyz >/dev/null; }

others_are_healthy() {
    health=$(etcdctl endpoint health --cluster 2>&1) || { echo "$health" | grep -v ' is healthy'; return 1; }
    members=$(etcdctl member list) || return
    for address in $(echo "$members" | awk -F ', ' -v own="$node" '$3 != own { split($4, url, "[/:]"); print url[4] }'); do
        is_ready "$address" 2>/dev/null || { echo "the API server at $address is not ready" && return 1; }
    done
}

are_running() {
    for program in kube-apiserver kube-controller kube-scheduler; do
        [ -n "$(pid_of $program)" ] || { echo "$program is not running" && return 1; }
    done
}
is_serving() { are_running && is_ready "$(flag kube-apiserver advertise-address)"; }

# root's copy may lead to other clusters too, so only this one's admin is changed in it.
refresh_roots_kubeconfig() {
    copy=/root/.kube/config
    [ -f $copy ] || return 0
    field() { command kubectl --kubeconfig="$1" config view --raw -o "jsonpath={$2}"; }
    cluster=$(field $copy '.contexts[?(@.context.user=="kubernetes-admin")].context.cluster') || return 0
    [ "$(field $copy ".clusters[?(@.name==\"${cluster%% *}\")].cluster.certificate-authority-data")" = \
        "$(field /etc/kubernetes/admin.conf '.clusters[0].cluster.certificate-authority-data')" ] || return 0
    for part in certificate key; do
        field /etc/kubernetes/admin.conf ".users[0].user.client-$part-data" | base64 -d >"$RUNTIME_DIRECTORY/$part"
    done
    command kubectl --kubeconfig=$copy config set-credentials kubernetes-admin --embed-certs \
        --client-certificate="$RUNTIME_DIRECTORY/certificate" --client-key="$RUNTIME_DIRECTORY/key" >/dev/null
}

# KUBEADM
renew_the_files() {
    require_nothing_unfinished
    old=$state/backups/$(date -u +%Y%m%dT%H%M%SZ)/etc/kubernetes
    mkdir -p "$old"
    cp -a /etc/kubernetes/pki/ /etc/kubernetes/*.conf "$old"
    echo "the old certificates were copied to $old"
    # Until the pods have restarted, so that the next turn finishes a renewal that was cut short.
    : >$state/renewing
    sync $state/renewing $state
    "$1" certs renew all
    find /etc/kubernetes/pki/ /etc/kubernetes/*.conf -type f -exec sync {} +
    first=$(first_to_expire certificates)
    echo "$(fingerprint) ${first%% *}" >$state/renewed
    refresh_roots_kubeconfig
}

# The kubelet starts each again.
restart_the_pods() {
    # Pods that have long been crashing would otherwise wait up to five minutes for their next try.
    are_running >/dev/null || systemctl restart kubelet
    for program in kube-apiserver kube-controller kube-scheduler; do
        pid=$(pid_of $program)
        [ -n "$pid" ] || continue
        echo "restarting $program"
        kill "$pid" 2>/dev/null || true
        timeout 8 tail -s 0.2 -f --pid="$pid" /dev/null || kill -KILL "$pid" 2>/dev/null || true
    done
}

first=$(first_to_expire certificates)
left=${first%% *} margin=$((60 * 86400))
# Certificates that kubeadm is set to make short-lived are renewed halfway, and not every night.
if [ -s $state/renewed ] && read -r made lifetime <$state/renewed && [ "$made" = "$(fingerprint)" ]; then
    margin=$((lifetime / 2 < margin ? lifetime / 2 : margin))
fi
if [ "$left" -gt $margin ] && [ ! -e $state/renewing ]; then
    echo "the certificates are good for $((left / 86400)) more days"
    exit 0
fi
[ "${first##* }" = false ] || fail "not renewed: the key of the certificates' CA is not on this node"
authority=$(first_to_expire certificateAuthorities)
[ "${authority%% *}" -gt 0 ] || fail "not renewed: a CA has itself expired, and kubewright does not replace a CA"
require_nothing_unfinished

if [ "$left" -gt 0 ]; then
    within 120 etcdctl lease grant 900 || fail "not renewed, since etcd takes no writes: $said"
    take_the_turn
    within 120 others_are_healthy || fail "not renewed, since the other control planes are not all healthy: $said"
    lock_the_node
    renew_the_files kubeadm
else
    # This node serves nobody any more, and the others may be waiting for it to make a quorum.
    echo "the certificates have expired"
    lock_the_node
    renew_the_files offline
    if within 20 etcdctl lease grant 900; then take_the_turn; fi
fi
restart_the_pods
if [ -n "$lease" ]; then
    within 360 is_serving || fail "renewed, but the control plane has not come back: $said"
    # The balancers need a moment to see it, before the next node goes.
    sleep 5
else
    echo "etcd has no quorum yet. If it has none once every control plane has renewed, run \`kubewright certs renew\`"
fi
rm $state/renewing
echo "renewed"
