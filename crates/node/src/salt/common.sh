#!/bin/sh
# What every Salt script starts with. ROLE is minion or master. Nothing here needs Python, a package manager or systemd.
export LC_ALL=C

config_dir() { echo "${SALT_CONFIG_DIR:-/etc/salt}"; }

# ROLE. Later files override earlier ones.
config_files() {
    for file in "$(config_dir)/$1" "$(config_dir)/$1".d/*.conf; do
        if [ -f "$file" ]; then echo "$file"; fi
    done
}

# ROLE KEY [DEFAULT]. A top-level value; the items of a list are joined by spaces.
setting() {
    config_files "$1" | while IFS= read -r file; do cat "$file" && echo; done |
        KEY=$2 DEFAULT=${3-} awk '
            { sub(/\r$/, ""); sub(/^#.*|[ \t]#.*/, "") }
            $0 ~ "^" ENVIRON["KEY"] "[ \t]*:" { sub(/^[^:]*:/, ""); value = $0; open = 1; next }
            open && sub(/^[ \t]*-/, "") { value = value " " $0; next }
            /[^ \t]/ { open = 0 }
            END {
                gsub(/[,"\047]|\[|\]/, " ", value)
                $0 = value
                $1 = $1
                print ($0 == "" ? ENVIRON["DEFAULT"] : $0)
            }'
}

pki_dir() { setting "$1" pki_dir "$(config_dir)/pki/$1"; }
pid_file() { setting "$1" pidfile "/var/run/salt-$1.pid"; }
pid_in() { head -n 1 "$1" | tr -cd 0-9; }

key_body() { tr -d '\r' <"$1" | grep '[^[:space:]]' | sed '1d;$d'; }

is_key() {
    grep -q '^-----BEGIN .*PUBLIC KEY-----' "$1" && grep -q '^-----END .*PUBLIC KEY-----' "$1" &&
        [ -n "$(key_body "$1")" ] && key_body "$1" | base64 -d >/dev/null 2>&1
}

# FILE [HASH]. As Salt computes it.
fingerprint() { key_body "$1" | "${2:-sha256}sum" | cut -d ' ' -f 1 | sed 's/../&:/g; s/:$//'; }

# ROLE PID. Salt is a Python script, so only its command line tells it from other programs.
is_daemon() {
    [ -n "$2" ] && [ -r "/proc/$2/cmdline" ] || return 1
    # One in a container, or with a configuration of its own, is somebody else's.
    [ "$(readlink "/proc/$2/ns/pid")" = "$(readlink /proc/self/ns/pid)" ] || return 1
    case $(readlink "/proc/$2/exe") in *python* | /opt/saltstack/*) ;; *) return 1 ;; esac
    tr '\0' ' ' <"/proc/$2/cmdline" | ROLE=$1 CONFIG=$(config_dir) awk '{
        for (i = 2; i < NF && $i ~ /^-[A-Za-z]+$/; i++) continue
        script = "(^|/)salt-" ENVIRON["ROLE"] "$"
        found = $1 ~ script || $i ~ script || ($1 ~ /\/run\/run$/ && $2 == ENVIRON["ROLE"])
        gsub(/--config-dir[= ]/, "-c ")
        for (; i < NF; i++) if ($i == "-c" && $(i + 1) != ENVIRON["CONFIG"] && $(i + 1) != ENVIRON["CONFIG"] "/") found = 0
    } END { exit !found }'
} 2>/dev/null

daemon_pids() {
    grep -ls salt /proc/[0-9]*/cmdline | cut -d / -f 3 | while read -r pid; do
        if is_daemon "$1" "$pid"; then echo "$pid"; fi
    done
}

# ROLE PROPERTY. systemd before 230 has no --value.
unit_property() { systemctl show -p "$2" "salt-$1.service" 2>/dev/null | cut -d = -f 2-; }

# systemd, init or none. A unit that is generated from an init script knows nothing of the daemon.
manager() {
    if [ -d /run/systemd/system ] && [ -n "$(unit_property "$1" FragmentPath)" ] &&
        [ -z "$(unit_property "$1" SourcePath)" ]; then
        echo systemd
    elif [ -x "/etc/init.d/salt-$1" ]; then
        echo init
    else
        echo none
    fi
}

# ROLE MANAGER. The daemon's processes that its service would not stop.
stray_pids() {
    case $2 in
    systemd)
        for pid in $(daemon_pids "$1"); do
            if [ -e "/proc/$pid" ] && ! grep -qs "/salt-$1.service\$" "/proc/$pid/cgroup"; then echo "$pid"; fi
        done
        ;;
    init) is_daemon "$1" "$(pid_in "$(pid_file "$1")" 2>/dev/null)" || daemon_pids "$1" ;;
    esac
}

# Makes a dated folder that no other backup shares, and prints it.
new_backup() {
    install -d -m 700 /var/lib/kubewright/backups
    mktemp -d "/var/lib/kubewright/backups/$(date -u +%Y%m%dT%H%M%SZ)-salt.XXXX"
}

# ROLE PATH. Fails if the file is in use.
remove_pid_file() {
    [ -e "$2" ] || return 0
    if is_daemon "$1" "$(pid_in "$2")"; then return 1; fi
    backup=$(new_backup) && mv "$2" "$backup/" && echo "$2 was moved to $backup"
}

fail() {
    echo "error: $1" >&2
    exit 1
}

# An id becomes a file name on the master, and salt-key takes it as a list of patterns.
require_plain_id() {
    case $1 in '' | [-.]* | *[!A-Za-z0-9._@:-]*) fail "the minion id $1 is not safe to hand to salt-key" ;; esac
}
