#!/bin/sh
namespaces=$(ctr --connect-timeout 2s namespaces ls --quiet) || exit 1
for namespace in $namespaces; do
    images=$(ctr --namespace "$namespace" images ls --quiet) || exit 1
    printf '%s\n' "$images" | awk -v namespace="$namespace" 'NF && !/sha256:/ { print namespace, $1 }'
done
