#!/bin/sh
# ID
require_plain_id "$1"
pki=$(setting master cluster_pki_dir "$(pki_dir master)")
backup=$(new_backup)
for folder in minions minions_pre minions_rejected minions_denied; do
    if [ -f "$pki/$folder/$1" ]; then install -D -p -m 644 "$pki/$folder/$1" "$backup/$folder/$1"; fi
done
echo "the master's keys for $1 were saved in $backup"
salt-key --no-color --yes --delete "$1" </dev/null
