#!/bin/sh
# show|restart|reload-or-restart UNIT FILE...
# A unit is current if its files are older than its start, or if this very run of it was told to load them.
verb=$1 unit=$2
shift 2
stamp=/run/kubewright/loaded/$unit
loaded() {
    systemctl show -P InvocationID "$unit"
    cat "$@" </dev/null 2>/dev/null | sha256sum
}

if [ "$verb" = show ]; then
    systemctl show -p UnitFileState -p ActiveState "$unit"
    if [ $# -eq 0 ] || [ "$(loaded "$@")" = "$(cat "$stamp" 2>/dev/null)" ]; then
        echo current
    else
        started=$(systemctl show --timestamp=us+utc -P ExecMainStartTimestamp "$unit")
        if newer=$(find "$@" -newerct "$started" 2>/dev/null) && [ -z "$newer" ]; then echo current; fi
    fi
    exit 0
fi

if [ "$(systemctl show -P NeedDaemonReload "$unit")" = yes ]; then systemctl daemon-reload; fi
systemctl reset-failed "$unit" 2>/dev/null || true
systemctl "$verb" "$unit"
install -d -m 700 /run/kubewright /run/kubewright/loaded
loaded "$@" >"$stamp"
