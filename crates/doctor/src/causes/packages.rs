//! apt, dpkg and their repositories.

causes! {
    DPKG_LOCK_HELD "dpkg-lock-held" {
        meaning: "Another program, often unattended-upgrades, is using the package database.",
        check: "`lslocks` names the process.",
        fix(Safe): "Let it finish, then try again. Do not delete the lock or kill dpkg.",
        signs: [
            "could not get lock | unable to acquire the dpkg frontend lock | unable to lock & !permission denied & !are you root",
            "dpkg & locked by another process",
            "waiting for cache lock | failed to lock apt | holding the yum lock",
            "debconf & is locked by another process",
            "无法获得锁 | 无法获取 dpkg 前端锁",
        ],
    }
    DPKG_INTERRUPTED "dpkg-interrupted" {
        meaning: "An earlier dpkg run was cut short, and apt will do nothing until it is finished.",
        check: "/var/lib/dpkg/updates is not empty, and nothing holds the lock.",
        fix(Disruptive): "Run `dpkg --configure -a`.",
        signs: [
            "dpkg was interrupted",
            "must manually run & dpkg --configure -a",
            "dpkg 被中断 | very bad inconsistent state",
        ],
    }
    APT_CDROM_SOURCE "apt-cdrom-source" {
        meaning: "apt still lists the installation disc as a source.",
        check: "Search /etc/apt/sources.list and sources.list.d for `cdrom`.",
        fix(Safe): "Comment that entry out.",
        signs: [
            "cdrom: | file:/cdrom | file:///cdrom & release | failed | err:",
            "please use apt-cdrom | please insert the disc labeled",
        ],
    }
    APT_KEY_MISSING "apt-key-missing" {
        meaning: "apt does not have the key that signs a repository.",
        check: "See whether the file named by `signed-by` exists, holds that key and can be read by `_apt`.",
        fix(Trust): "Verify the key's fingerprint and install it, or name it under `repositories`.",
        signs: [
            "no_pubkey | public key is not available",
            "missing key & verify signature",
            "public key for & is not installed",
            "keyring & no such file | unsupported filetype | not readable by user _apt",
            "gpg check failed | gpg key retrieval failed",
            "gpg signature verification error | signing key not found | no valid openpgp data found",
        ],
    }
    APT_KEY_OVER_HTTP "apt-key-over-http" {
        meaning: "A repository's signing key would be fetched over plain HTTP, so its signatures would prove nothing.",
        check: "The evidence gives each key's URL. A flat repository with no `key` takes the `Release.key` beside it.",
        fix(Trust): "Download the key, check its fingerprint, and give its path as that repository's `key`; or give an https URL.",
    }
    APT_KEY_EXPIRED "apt-key-expired" {
        meaning: "The key that signs a repository has expired.",
        check: "Make sure of the node's date, then read the expiry with `gpg --show-keys`.",
        fix(Trust): "Verify the renewed key's fingerprint and install it.",
        signs: ["expkeysig | keyexpired", "signing key | primary key | sqv | openpgp & expired | not live"],
    }
    APT_RELEASE_EXPIRED "apt-release-expired" {
        meaning: "A mirror's index is past its Valid-Until date.",
        check: "Make sure of the node's date first: a clock that is ahead looks the same.",
        fix(Trust): "Refresh the mirror, or set `check-valid-until=no` on that one source.",
        signs: ["release file & expired"],
    }
    OFFLINE_REPO_INDEX_MISSING "offline-repo-index-missing" {
        meaning: "A local repository has no index where its source entry points.",
        check: "Look for Packages.gz or repomd.xml at that path, and whether the medium is mounted.",
        fix(Safe): "Correct the path, mount the medium, or build the index.",
        signs: [
            "file:/ | copy:/ & packages | release | repomd.xml & not found | couldnt open | couldnt read | could not read | no such file | failed to fetch | does not have a release & !cdrom",
            "file not found - / & packages & !cdrom",
            "repomd.xml | /packages & error 404 | 404 not found | status code: 404",
            "curl error (37) | couldnt read a file:// file & repomd.xml",
        ],
    }
    REPO_MISSING_DEPENDENCY "repo-missing-dependency" {
        meaning: "No source offers a package that is needed.",
        check: "`apt-cache policy NAME` shows no candidate.",
        fix(Safe): "Build the bundle for this release of the system, with all dependencies.",
        signs: [
            "depends: & not installable | not going to be installed | is to be installed",
            "unmet dependencies | nothing provides | has no installation candidate | unable to locate package | failed dependencies",
            "depends on & however:",
            "requires: & error: package | package: | problem",
            "is needed by",
            "unable to satisfy dependencies | none of the choices are installable | dependency problems prevent",
            "依赖: & 无法安装 | 将不会被安装",
            "未满足的依赖关系 | 无法定位软件包",
        ],
    }
    PACKAGE_VERSION_NOT_IN_REPO "package-version-not-in-repo" {
        meaning: "No source offers the version that was asked for.",
        check: "`apt-cache madison kubeadm` lists what there is. Upstream keeps one repository for each minor version.",
        fix(Safe): "Set `kubernetes.version` to one that is there, or use a bundle or repository that has it.",
        signs: [
            "version & for & was not found",
            "no match for argument | unable to find a match | no available installation candidate for",
            "no package & available | found available & kube | containerd | docker",
            "package version & not found | not available",
            "e: 未找到 & 版本",
        ],
    }
    BUNDLE_FOR_OTHER_RELEASE "bundle-for-other-release" {
        meaning: "The bundle has no packages for the node's release of its system.",
        check: "Compare /etc/os-release with `kubewright bundle list`.",
        fix(Safe): "Build a bundle for that release too, with `kubewright bundle build --os`.",
    }
    BUNDLE_NOT_INSTALLABLE "bundle-not-installable" {
        meaning: "The bundle's packages conflict with what the node has, or would remove some of it.",
        check: "apt's own words are in the finding.",
        fix(Disruptive): "Remove the package that is in the way, or build the bundle again from a mirror as new as the node's.",
    }
    NO_ROOM_FOR_BUNDLE "no-room-for-bundle" {
        meaning: "The packages and images that the node is to get would not fit on its disk.",
        check: "Run `df /var/lib`.",
        fix(Safe): "Free or add space.",
    }
    IMAGE_NOT_IN_REGISTRY "image-not-in-registry" {
        meaning: "An image is in no bundle, and its registry does not have it.",
        check: "Compare the name in the finding with what the registry holds.",
        fix(Safe): "Push the images under these names, or correct `kubernetes.imageRepository`.",
    }
    REGISTRY_LOGIN_REFUSED "registry-login-refused" {
        meaning: "A registry wants a login, or refuses the one that it was given.",
        check: "Some registries answer so for an image that they do not have.",
        fix(Safe): "Set that registry's `username` and `password` under `registries`.",
    }
    PACKAGES_HELD "packages-held" {
        meaning: "A package is held at another version than the one wanted.",
        check: "`apt-mark showhold` lists them.",
        fix(Disruptive): "If the change is meant, run `apt-mark unhold`, install, and hold it again.",
        signs: ["held packages were changed | held packages will be changed", "without --allow-change-held-packages", "filtered out by exclude filtering"],
    }
    ONLINE_REPO_IN_AIRGAP "online-repo-in-airgap" {
        meaning: "The package manager is trying a repository that this node cannot reach.",
        check: "See whether the failing URL is outside the site.",
        fix(Safe): "Set `bundle` to install offline, or point the node's sources at a mirror that it can reach.",
        signs: [
            "downloading metadata for repository | failed to download metadata for repo | could not retrieve mirrorlist | cannot find a valid baseurl",
            "failed to fetch http | repomd.xml | curl error | curl# & resolv | connect | timed out | unreachable | timeout",
            "temporary failure resolving | cannot initiate the connection to",
            "could not resolve | could not connect to | unable to connect to & archive. | mirror | deb. | pkgs. | download.docker | packages. & !/v2/",
            "暂时不能解析域名 | 无法解析域名",
        ],
    }
    CONTAINERD_RUNC_CONFLICT "containerd-runc-conflict" {
        meaning: "Docker's containerd.io and the distribution's containerd or runc cannot be installed together.",
        check: "See which of them is installed, and whether podman or Docker uses it.",
        fix(Destructive): "Keep one family of packages and remove the other.",
        signs: [
            "containerd & conflicts with | conflicts: | obsoletes & runc | : containerd | containerd.io",
            "package podman | package buildah & requires runc",
            "trying to overwrite & /runc | /containerd | /ctr",
        ],
    }
}
