#!/bin/sh
# Needs etcdctl.sh as a function.
sed -n 's/^ *- --quota-backend-bytes=/quota /p; s/^ *- --data-dir=/folder /p' /etc/kubernetes/manifests/etcd.yaml
etcdctl endpoint status --write-out=json
