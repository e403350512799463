#!/bin/sh
# UNIT. Lines from before its latest start are about something that may have been mended since.
unit=$1.service
started=$(systemctl show --timestamp=us+utc -P ExecMainStartTimestamp -- "$unit")
since=$(date -d "${started:-1 minute ago}" +%s.%6N) || exit 1
recently=$(($(date +%s) - 60))
if systemctl --quiet is-active -- "$unit" && [ "${since%.*}" -lt "$recently" ]; then since=$recently; fi
journalctl --quiet --no-pager --output=cat --unit="$unit" --since="@$since" | tail -n 200 | cut -c 1-2000
