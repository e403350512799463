#!/bin/sh
# ID FUNCTION [ARGUMENT]. Prints the minion's answer as `ID: VALUE`, or Salt's own words if there is none.
require_plain_id "$1"
# Before it calls a minion silent, Salt waits ten seconds more.
timeout 18 salt --no-color --out=txt --timeout=1 --list "$@" 2>&1 </dev/null || true
