#!/bin/sh
# Prints the folder of each job that is still running.
for job in /run/kubewright/jobs/*; do
    if [ -f "$job/pid" ] && grep -qsF "$job" "/proc/$(cat "$job/pid")/cmdline"; then
        echo "$job"
    fi
done
