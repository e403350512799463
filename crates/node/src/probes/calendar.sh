#!/bin/sh
# EXPRESSION
if ! said=$(systemd-analyze calendar "$1" 2>&1); then
    echo "$said" | head -n 1
elif echo "$said" | grep -q 'Next elapse: never'; then
    echo "it never comes"
fi
