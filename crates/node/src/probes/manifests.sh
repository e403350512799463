#!/bin/sh
cat /etc/kubernetes/manifests/*.yaml 2>/dev/null | sed -nE \
    -e 's/^ *image: */image /p' \
    -e 's/^ *- (--(advertise-address|listen-peer-urls|listen-client-urls)=.*)/flag \1/p'
