#!/bin/sh
# VERB ours|all|own ARGUMENT...
verb=$1 sources=$2
shift 2
ours=/var/lib/kubewright/dnf/repos
list=$ours/kubewright.repo
state=/var/lib/kubewright/dnf/$sources
cache=/var/lib/kubewright/dnf/cache
case $sources in
ours) folders=$ours ;;
all) folders=$ours,/etc/yum.repos.d ;;
own) folders=/etc/yum.repos.d ;;
esac
export LC_ALL=C.UTF-8 LANGUAGE=C
if [ -r /var/lib/kubewright/proxy.env ]; then
    set -a
    # shellcheck source=/dev/null
    . /var/lib/kubewright/proxy.env
    set +a
fi

# Only `update` fetches lists, and later commands leave out the node's sources that it found dead.
private_dnf() {
    if [ -s "$state/dead" ]; then set -- --disablerepo="$(cat "$state/dead")" "$@"; fi
    # It would call Red Hat, which an offline node cannot.
    if [ "$sources" = ours ] && [ -e /etc/dnf/plugins/subscription-manager.conf ]; then
        set -- --disableplugin=subscription-manager "$@"
    fi
    dnf --color=never --setopt=reposdir="$folders" --setopt=cachedir="$cache" --setopt=timeout=20 --setopt=retries=2 \
        --setopt=install_weak_deps=0 --setopt=clean_requirements_on_remove=0 --setopt=strict=1 \
        --setopt=metadata_expire=-1 "$@" </dev/null
}

# For commands that name packages.
with_lists() {
    # Docker's containerd takes the place of runc. The caller refuses a plan that removes more.
    case " $* " in *" containerd.io "*) set -- --allowerasing "$@" ;; esac
    if [ "$sources" != ours ]; then set -- --setopt='*.metadata_expire=-1' "$@"; fi
    private_dnf "$@"
}

complain() {
    if [ -s "$state/dead" ]; then
        echo "Some of the node's own package lists could not be updated:"
        cat "$state/complaints"
    fi
    return 1
}

# Prints the transaction. dnf counts the refusal to go on with it as a failure.
transaction() {
    said=$(with_lists --verbose --assumeno "$@" 2>&1) || true
    if printf '%s\n' "$said" | grep -qx 'Dependencies resolved.'; then
        printf '%s\n' "$said" | sed -n 's/^---> Package //p'
    else
        printf '%s\n' "$said" | sed -En '/^(Error|No match|All matches|Errors during)/,$p' | grep -vE '^(--> |Operation aborted)' >&2 ||
            printf '%s\n' "$said" >&2
        complain >&2
    fi
}

# Reads a transaction, and prints the sshd that must join it. Enterprise Linux 9's refuses every login once OpenSSL is
# of another series than it was built for, and no dependency says so.
sshd_for() {
    series=$(awk '$1 ~ /^openssl-libs[.]/ { split($2, part, "."); sub(/.*:/, "", part[1]); print part[1] "." part[2] }' | sort -u | wc -l)
    if [ "$series" -lt 2 ] || ! rpm --quiet -q openssh-server; then return 0; fi
    if [ -z "$(with_lists --quiet repoquery --available openssh-server)" ]; then
        echo "Error: a new series of OpenSSL would break sshd, and no source has the openssh-server to go with it" >&2
        return 1
    fi
    with_lists --quiet repoquery --upgrades --latest-limit=1 --qf '%{name}-%{version}-%{release}' openssh-server
}

plan() {
    planned=$(transaction "$@") && sshd=$(printf '%s\n' "$planned" | sshd_for) || return
    if [ -n "$sshd" ]; then transaction "$@" "$sshd"; elif [ -n "$planned" ]; then printf '%s\n' "$planned"; fi
}

carry_out() {
    sshd=$(transaction "$@" 2>/dev/null | sshd_for) || return
    with_lists -y "$@" ${sshd:+"$sshd"}
}

case $verb in
indexed) [ -e "$state/indexed" ] && [ "$(cat "$list")" = "$(cat "$state/indexed")" ] ;;
update)
    rm -rf "$state"
    mkdir -p "$state"
    if [ "$sources" != own ]; then (folders=$ours && private_dnf -y --refresh makecache); fi
    if [ "$sources" != ours ]; then
        # One dead source of the node's is no reason to stop.
        (folders=/etc/yum.repos.d && private_dnf -y --refresh --setopt='*.skip_if_unavailable=1' makecache) 2>"$state/complaints" || true
        cat "$state/complaints"
        sed -n 's/^Ignoring repositories: //p' "$state/complaints" | tr -d ' ' >"$state/dead"
    fi
    cat "$list" >"$state/indexed"
    ;;
versions)
    for limit in 1 1000; do
        with_lists --quiet --disableexcludes=main repoquery --latest-limit=$limit --qf '%{name} %{version}-%{release}' -- "$@"
    done
    ;;
simulate) plan --nobest install -- "$@" ;;
simulate-replace) plan --best --disableexcludes=main install -- "$@" ;;
try)
    # INDEX PACKAGE...: leaves no trace, and needs nothing that an earlier step makes.
    state=$(mktemp -d -p /dev/shm)
    trap 'rm -rf "$state"' EXIT
    folders=$state cache=$state/cache
    mkdir "$state/repodata"
    printf %s "$1" >"$state/repodata/primary.xml"
    shift
    printf '<repomd xmlns="http://linux.duke.edu/metadata/repo"><data type="primary"><checksum type="sha256">%.64s</checksum>
        <location href="repodata/primary.xml"/></data></repomd>\n' "$(sha256sum <"$state/repodata/primary.xml")" >"$state/repodata/repomd.xml"
    printf '[bundle]\nname=bundle\nbaseurl=file://%s\nmodule_hotfixes=1\ngpgcheck=0\nrepo_gpgcheck=0\nskip_if_unavailable=0\n' "$state" >"$state/bundle.repo"
    plan --setopt=logdir="$state" --setopt=persistdir="$state" --nobest --disableexcludes=main install -- "$@"
    ;;
uris)
    picked=$(plan --nobest --disableexcludes=main install -- "$@" | awk '/will be (installed|an upgrade|a downgrade)$/ {
        arch = name = $1; sub(/.*[.]/, "", arch); sub(/[.][^.]*$/, "", name); print name "-" $2 "." arch }')
    # shellcheck disable=SC2086
    [ -z "$picked" ] || with_lists --quiet --disableexcludes=main repoquery --location -- $picked
    ;;
install) carry_out --nobest install -- "$@" || complain ;;
replace)
    # With this, the systemctl in the packages' scripts starts and stops nothing.
    (export SYSTEMD_OFFLINE=1 && carry_out --best --disableexcludes=main install -- "$@") || complain
    systemctl daemon-reload
    ;;
simulate-upgrade)
    if [ -z "$(dnf_sources /etc/yum.repos.d)" ]; then
        echo "error: it has no package sources in /etc/yum.repos.d" >&2
        exit 1
    elif [ -s "$state/dead" ]; then
        cat "$state/complaints" >&2
        echo "error: its package sources could not be read: $(cat "$state/dead")" >&2
        exit 1
    fi
    transaction --nobest upgrade
    ;;
download-upgrade) with_lists -y --nobest --downloadonly upgrade ;;
upgrade)
    : >"$state/started"
    status=0
    with_lists -y --nobest upgrade || status=$?
    # A package may put its own version in the place of a changed file, and rpm has no option against that.
    cut -s -d ' ' -f 2- /var/lib/kubewright/checksums | sort -u | while read -r path; do
        if [ -e "$path.rpmsave" ] && [ -n "$(find "$path.rpmsave" -cnewer "$state/started")" ]; then
            if [ -e "$path" ]; then mv -f "$path" "$path.rpmnew"; fi
            mv "$path.rpmsave" "$path"
            echo "$path was put back"
        fi
    done
    exit "$status"
    ;;
list)
    # dnf takes what a package provides for its name, as iptables is of iptables-nft. A real name comes later, and wins.
    rpm -qa --qf '[%{PROVIDENAME} %{=VERSION}-%{=RELEASE}\n]' | grep -v '[(/]' || true
    rpm -qa --qf '%{NAME}-%{VERSION}-%{RELEASE}.%{ARCH} %{VERSION}-%{RELEASE}\n' 'kernel*'
    rpm -qa --qf '%{NAME} %{VERSION}-%{RELEASE}\n'
    ;;
held) for name; do dnf_holds | grep -qxF -- "$name"; done ;;
hold | unhold)
    # A hold is a name in `excludepkgs`, which needs no plugin. The admin's other names there stay.
    names=
    for name; do
        if [ "$verb" = unhold ] || rpm --quiet -q -- "$name"; then names="$names $name"; fi
    done
    config=$(readlink -m /etc/dnf/dnf.conf)
    grep -qs '^\[main\]' "$config" || echo '[main]' >>"$config"
    others=$(dnf_setting excludepkgs | tr -s ', \t' '[\n*]' | NAMES="$names " awk 'NF && !index(ENVIRON["NAMES"], " " $1 " ") { printf " %s", $1 }')
    if [ "$verb" = unhold ]; then names=; fi
    had=$(dnf_setting excludepkgs)
    cp -p "$config" "$config.kubewright"
    VALUE=$others$names HAD=$had awk '
        function ours() { if (ENVIRON["VALUE"] != "") print "excludepkgs=" substr(ENVIRON["VALUE"], 2) }
        /^[ \t]*\[/ { main = $1 == "[main]"; print; if (main && ENVIRON["HAD"] == "") ours(); next }
        main && /^excludepkgs[ \t]*=/ { if (ENVIRON["HAD"] != "") ours(); next }
        { print }' "$config" >"$config.kubewright"
    sync "$config.kubewright"
    mv -f "$config.kubewright" "$config"
    ;;
download)
    mkdir -p "${2%/*}"
    proxy=$(dnf_setting proxy)
    case $proxy in *://*) export http_proxy="${http_proxy:-$proxy}" https_proxy="${https_proxy:-$proxy}" ;; esac
    curl --fail --silent --show-error --location --proto-redir =https --connect-timeout 20 --max-time 120 --output "$2.part" "$1"
    if ! grep -qa '^-----BEGIN PGP PUBLIC' "$2.part"; then
        rm "$2.part"
        echo "error: that is no ASCII-armoured key, which is all that rpm takes" >&2
        exit 1
    fi
    # rpm would keep to its copy of a key whose life has since been extended.
    if [ -e "$2" ] && [ "$(cat "$2")" != "$(cat "$2.part")" ]; then
        scratch=$(mktemp -d -p /dev/shm)
        rpmkeys --dbpath "$scratch" --import "$2.part" >/dev/null 2>&1 || true
        for id in $(rpm --dbpath "$scratch" -qa --qf '%{VERSION}\n' gpg-pubkey); do
            rpm -e --allmatches "gpg-pubkey-$id" 2>/dev/null || true
        done
        rm -rf "$scratch"
    fi
    mv "$2.part" "$2"
    ;;
own-sources)
    if dnf_setting proxy | grep -q ://; then echo proxy; fi
    dnf_sources /etc/yum.repos.d | while read -r _ uri _; do
        case $uri in file:*) [ -d "${uri#file:}/repodata" ] || continue ;; esac
        echo "$uri"
    done
    ;;
# The playbook ran on Debian and Ubuntu alone.
playbook-sources) ;;
*)
    echo "error: dnf has nothing like \"$verb\"" >&2
    exit 1
    ;;
esac
