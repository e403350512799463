#!/bin/sh
# The URIs of the node's own apt sources, but for local ones that are not there.
# shellcheck disable=SC2016
apt-get indextargets --no-release-info --format '$(REPO_URI)' | sort -u | while read -r uri; do
    path=${uri#*:}
    case $uri in
    mirror+file:*) awk '/^http/ { print $1 }' "${path%/}" || true ;;
    file:*) if [ -n "$(ls -A "$path")" ]; then echo "$uri"; fi ;;
    *) echo "${uri#mirror+}" ;;
    esac
done
