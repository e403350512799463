#!/bin/sh
# ID FINGERPRINT
require_plain_id "$1"
pki=$(setting master cluster_pki_dir "$(pki_dir master)")
for key in "$pki/minions/$1" "$pki/minions_pre/$1" "$pki/minions_rejected/$1"; do
    if [ -f "$key" ] && [ "$(fingerprint "$key")" != "$2" ]; then
        fail "the master's key for $1 is $(fingerprint "$key"), but the minion's own is $2"
    fi
done
salt-key --no-color --yes --include-rejected --accept "$1" </dev/null
# salt-key succeeds even when it has done nothing.
[ -f "$pki/minions/$1" ] || fail "salt-key did not accept $1"
if [ "$(fingerprint "$pki/minions/$1")" != "$2" ]; then
    backup=$(new_backup)
    cp -p "$pki/minions/$1" "$backup/"
    salt-key --no-color --yes --delete "$1" </dev/null
    fail "another key took the place of $1's while it was being accepted, and was moved to $backup"
fi
