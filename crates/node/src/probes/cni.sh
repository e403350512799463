#!/bin/sh
for file in /etc/cni/net.d/*.conf* /etc/cni/net.d/*.json; do
    case $file in *.conf | *.conflist | *.json) if [ -f "$file" ]; then echo "$file"; fi ;; esac
done | sort | head -n 1 | while read -r file; do
    echo "config $file"
    grep -oE '"type" *: *"[^"]+"' "$file" | cut -d '"' -f 4 | sed 's/^/type /'
done
for plugin in /opt/cni/bin/* /usr/lib/cni/* /usr/libexec/cni/*; do
    if [ -x "$plugin" ]; then echo "plugin $plugin"; fi
done
