#!/bin/sh
# Succeeds once kube-proxy has written its rules. Its health check passes earlier, but this metric tells in every mode.
timeout 3 bash -c 'exec 3<>/dev/tcp/127.0.0.1/10249 && printf "GET /metrics HTTP/1.0\r\n\r\n" >&3 && cat <&3' |
    grep -q '^kubeproxy_sync_proxy_rules_last_timestamp_seconds[^ ]* [1-9]'
