#!/bin/sh
# ROLE. An init script would signal whatever has the pid in a stale file, so that goes first.
remove_pid_file "$1" "$(pid_file "$1")" || true
case $(manager "$1") in
systemd)
    systemctl reset-failed "salt-$1.service" 2>/dev/null || true
    systemctl restart "salt-$1.service"
    ;;
init)
    verb=start
    # The script hands over to a generated unit, which stays active when its daemon has died.
    if [ -d /run/systemd/system ]; then verb=restart; fi
    if [ -e "$(pid_file "$1")" ]; then
        is_daemon "$1" "$(pid_in "$(pid_file "$1")")" || fail "cannot move the stale $(pid_file "$1")"
        verb=restart
    fi
    # The daemon must hold neither this session nor its output open.
    output=$(mktemp)
    trap 'cat "$output"; rm -f "$output"' EXIT
    (cd / && umask 022 && env -u LC_ALL nohup "/etc/init.d/salt-$1" "$verb" </dev/null >"$output" 2>&1)
    ;;
*) fail "salt-$1 has neither a unit nor an init script; restart it the way it was started" ;;
esac
