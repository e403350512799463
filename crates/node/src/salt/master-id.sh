#!/bin/sh
# From 3008 a master files its key under its id, and makes a new key when the id changes. Prints the id, unless
# something other than the machine's name decides it.
[ -z "$(setting master id)" ] && [ ! -s "$(config_dir)/minion_id" ] || exit 0
key=$(readlink "$(pki_dir master)/master.pem") || exit 0
basename "$key" .pem
