#!/bin/sh
# FOLDER BLOBS NAME CONTENT [NAME CONTENT]. Imports the archive that these files and FOLDER's BLOBS make.
folder=$1 blobs=$2
shift 2
index=$(mktemp -d -p /run/kubewright)
trap 'rm -rf "$index"' EXIT
names=
while [ $# -gt 0 ]; do
    printf %s "$2" >"$index/$1"
    names="$names $1"
    shift 2
done
mkdir -p "$folder"
# Left to itself, ctr also wants the 32-bit variant that an image's index lists.
platform=linux/$(package_architecture | sed 's/el$/le/; s/^armhf$/arm/; s/^i386$/386/')
# From version 2 on, ctr leaves the work to the daemon unless it is told otherwise, and ignores some options.
here=$(ctr --version | grep -qE ' v?1\.' || echo --local)
# shellcheck disable=SC2086
tar -c -C "$index" $names ${blobs:+-C "$folder" $blobs} | ctr -n k8s.io images import $here --platform "$platform" -
