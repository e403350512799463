#!/bin/sh
# RUN_ID DESCRIPTION. Prints "taken" and keeps the lock while lines arrive, or prints who has it.
# The lock is in /run, so a reboot clears it and a run with nothing to do writes nothing to disk.
install -d -m 700 /run/kubewright
cd /run/kubewright || exit 1
exec 9>>lock
if ! flock -n 9; then
    read -r run pid description <lock-holder || true
    # This run's own lock, from a connection that has since dropped.
    if [ "${run-}" = "$1" ]; then kill "$pid" || true; fi
    if ! flock -w 2 9; then
        printf '%s\n' "${description:-unknown}"
        exit 0
    fi
fi
printf '%s %s %s\n' "$1" "$$" "$2" >lock-holder
echo taken
exec bash -c 'while read -r -t 45 _; do :; done'
