#!/bin/sh
# indexed|update|simulate|install|download ours|all ARGUMENT...
verb=$1 sources=$2
shift 2
list=/var/lib/kubewright/apt/sources.list
state=/var/lib/kubewright/apt/$sources
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 APT_LISTCHANGES_FRONTEND=none

apt_get() {
    apt-get -q -y -o Dir::Etc::SourceList="$list" -o Dir::Etc::SourceParts="$state/sources" \
        -o Dir::State::Lists="$state/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= \
        -o Acquire::Languages=none -o Acquire::Retries=1 -o Acquire::http::Timeout=20 \
        -o APT::Install-Recommends=false -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=false \
        -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

copy_the_nodes_sources() {
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
        [ -f "$file" ] || continue
        copy=$state/sources/$(printf %s "${file#/etc/apt/}" | tr / _)
        case $file in
        *.list) sed '/cdrom/d' "$file" ;;
        *) awk -v RS= -v ORS='\n\n' '!/cdrom/' "$file" ;;
        esac >"$copy"
    done
}

case $verb in
indexed) cmp -s "$list" "$state/indexed" ;;
update)
    rm -rf "$state/indexed" "$state/sources"
    mkdir -p "$state/lists/partial" "$state/sources"
    if [ "$sources" = all ]; then
        copy_the_nodes_sources
        # One dead source of the node's is no reason to stop: the install names whatever is then missing.
        apt_get update || true
    else
        apt_get update --error-on=any
    fi
    cp "$list" "$state/indexed"
    ;;
simulate) apt_get --simulate --allow-downgrades install -- "$@" ;;
install) apt_get --allow-downgrades install -- "$@" ;;
download)
    mkdir -p "${2%/*}"
    rm -f "$2.part"
    /usr/lib/apt/apt-helper -o APT::Sandbox::User=root -o Acquire::http::Timeout=20 download-file "$1" "$2.part"
    mv "$2.part" "$2"
    ;;
esac
