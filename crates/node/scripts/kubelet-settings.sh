#!/bin/sh
# ROOT. Prints `key: value` for those of the settings below that are set, as the kubelet takes them: a flag wins over
# config.yaml, and the admin's flags over kubeadm's. A list gives its first item.
kubelet_settings() {
    awk -v root="$1" 'function read_flags(file, i, word) {
        while ((getline <(root file)) > 0) {
            if (/^[ \t]*#/) continue
            gsub(/["\047\r\\]/, "")
            sub(/^[A-Z_ \t]*=/, "")
            for (i = 1; i <= NF; i++) {
                if (split($i, word, /[=,]/) == 1) word[2] = $(i + 1) ~ /^(-|$)/ ? "true" : $(i + 1)
                sub(/,.*/, "", word[2])
                if (word[1] in key_of) value[key_of[word[1]]] = word[2]
            }
        }
    }
    BEGIN {
        count = split("cgroupDriver --cgroup-driver failSwapOn --fail-swap-on resolvConf --resolv-conf " \
            "clusterDNS --cluster-dns clusterDomain --cluster-domain maxPods --max-pods " \
            "staticPodPath --pod-manifest-path", names, " ")
        for (n = 1; n < count; n += 2) key_of[names[n + 1]] = names[n]
        while ((getline <(root "/var/lib/kubelet/config.yaml")) > 0) {
            gsub(/["\047\r]|#.*/, "")
            gsub(/\[|\]|,/, " ")
            if (/^[a-z]/) value[key = substr($1, 1, length($1) - 1)] = $2
            else if ($1 == "-" && value[key] == "") value[key] = $2
        }
        read_flags("/var/lib/kubelet/kubeadm-flags.env")
        read_flags("/etc/default/kubelet")
        read_flags("/etc/sysconfig/kubelet")
        for (n = 1; n < count; n += 2) if (names[n] in value) print names[n] ": " value[names[n]]
    }'
}
