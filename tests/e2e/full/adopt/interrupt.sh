#!/bin/sh
# Stands in for kubeadm once, and ends the real one as soon as it has made the file that /run/interrupt-at names.
case $1 in init | join) rm "$0" ;; *) exec /usr/bin/kubeadm "$@" ;; esac
/usr/bin/kubeadm "$@" &
until [ -e "$(cat /run/interrupt-at)" ] || ! kill -0 $!; do sleep 0.05; done
kill $!
wait $!
