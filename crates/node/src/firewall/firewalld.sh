#!/bin/sh
# check PODS SEAL POLICY... | ready | load [PODS]
verb=$1
shift
# [--permanent]. Docker and NetworkManager bring their parts back after a reload, and our policies are about to change.
settings() {
    { firewall-cmd "$@" --list-all-zones; firewall-cmd "$@" --list-all-policies; } |
        sed '/^[a-z]/s/ (.*//' | sed -E "/^($passed_over)\$/,/^\$/d; /^\$/d" |
        if systemctl --quiet is-active NetworkManager; then sed '/^ *interfaces:/d'; else cat; fi
    firewall-cmd "$@" --direct --get-all-rules
    for set in $(firewall-cmd --permanent --get-ipsets); do firewall-cmd "$@" --ipset="$set" --get-entries | sort; done
}
# From version 2 on, no policy sees traffic between two interfaces that are in no zone, as those of pods are.
lacks_zone() {
    firewall-cmd "$@" --get-zone-of-source="$pods" >/dev/null 2>&1 && return 1
    [ "$(firewall-cmd --version | cut -d. -f1)" -ge 2 ]
}
# It takes the default zone's place for pods, so it starts as a copy. Its priority lets every other zone go first.
add_zone() {
    if ! firewall-cmd --permanent --info-zone=kubewright >/dev/null 2>&1; then
        firewall-cmd --quiet --permanent --new-zone=kubewright
    fi
    ours() { firewall-cmd --quiet --permanent --zone=kubewright "$@"; }
    ours --set-priority=32767
    ours --set-target="$(firewall-cmd --permanent --get-target --zone="$(firewall-cmd --get-default-zone)")"
    for kind in service port protocol; do
        for item in $(firewall-cmd --permanent "--list-${kind}s"); do ours "--add-$kind=$item"; done
    done
    firewall-cmd --permanent --list-rich-rules | while IFS= read -r rule; do
        [ -z "$rule" ] || ours --add-rich-rule="$rule"
    done
    ours --add-source="$pods"
}
case $verb in
check)
    pods=$1 seal=$2
    shift 2
    if lacks_zone; then exit 1; fi
    for policy; do firewall-cmd --verbose --info-policy="$policy" | grep -qF "$seal"; done
    ;;
ready)
    if ! firewall-cmd --get-policies >/dev/null 2>&1; then
        echo "error: firewalld is older than 0.9; open the cluster's ports yourself, and set \`firewall: leave\`" >&2
        exit 1
    fi
    passed_over='docker|docker-forwarding|kubewright-in|kubewright-pods'
    # Our zone may hold the admin's rules. It is on one side only where a run was cut just before its reload.
    if ! { firewall-cmd --info-zone=kubewright && firewall-cmd --permanent --info-zone=kubewright; } >/dev/null 2>&1; then
        passed_over="$passed_over|kubewright"
    fi
    # A reload forgets what was never made permanent, which could be the rule that lets us in.
    if [ "$(settings)" != "$(settings --permanent)" ]; then
        echo "error: firewalld's rules differ from its permanent ones, and a reload would lose that; run" \
            "\`firewall-cmd --runtime-to-permanent\` or \`firewall-cmd --reload\` first" >&2
        exit 1
    fi
    ;;
load)
    pods=${1-}
    if [ -n "$pods" ] && lacks_zone --permanent; then add_zone; fi
    firewall-cmd --quiet --check-config
    firewall-cmd --quiet --reload
    ;;
esac
