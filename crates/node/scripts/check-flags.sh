#!/bin/sh
# POD FLAG... Asked for its version, the program reads all of its flags and starts nothing.
name=$1 pid=$(process_of "$1")
shift
[ -n "$pid" ] || exit 0
refusal=$(timeout 20 "/proc/$pid/exe" --version "$@" 2>&1 </dev/null |
    grep -m 1 -E 'unknown flag|invalid argument|not defined|invalid (boolean )?value') || exit 0
echo "error: $name refuses its new flags, so it keeps its old ones. It said: $refusal" >&2
exit 3
