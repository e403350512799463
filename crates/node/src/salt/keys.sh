#!/bin/sh
# ID. Prints `accepted`, `pending`, `rejected` or `denied` and a fingerprint, for each key of that id.
require_plain_id "$1"
pki=$(setting master cluster_pki_dir "$(pki_dir master)")
for place in accepted:minions pending:minions_pre rejected:minions_rejected denied:minions_denied; do
    if [ -f "$pki/${place#*:}/$1" ]; then echo "${place%:*} $(fingerprint "$pki/${place#*:}/$1")"; fi
done
