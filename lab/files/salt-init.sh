#!/bin/sh
# Behaves as the init scripts of CentOS 6 do: all that it knows of the daemon is its pid file.
name=$(basename "$0")
pidfile=/var/run/$name.pid
is_alive() { [ -s "$pidfile" ] && [ -d "/proc/$(cat "$pidfile")" ]; }

case $1 in
start) is_alive || "/usr/bin/$name" -c /etc/salt -d ;;
stop)
    if is_alive; then
        pid=$(cat "$pidfile")
        kill "$pid"
        for _ in $(seq 30); do [ -d "/proc/$pid" ] && sleep 0.5; done
        kill -s KILL "$pid" 2>/dev/null
    fi
    rm -f "$pidfile"
    ;;
restart) "$0" stop && "$0" start ;;
status)
    if is_alive; then
        echo "$name is running"
    elif [ -e "$pidfile" ]; then
        echo "$name dead but pid file exists"
        exit 1
    else
        echo "$name is stopped"
        exit 3
    fi
    ;;
*) exit 2 ;;
esac
