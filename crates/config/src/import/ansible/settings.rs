//! The variables that describe the cluster as a whole.

use std::path::Path;

use kubewright_model::Version;

use super::vars::Scope;
use crate::{
    Problem,
    import::{found::Found, installers::with_port},
};

/// Each setting is looked for under the playbook's name, then kubespray's, then kubeasz's.
pub(super) fn carry_over(scope: &Scope<'_>, playbook_folder: Option<&Path>, found: &mut Found) {
    let Found { settings, notes, .. } = found;
    let mut text = |names: &[&str]| scope.text(names, notes);
    let version =
        text(&["kubeadm_kubernetes_version", "k8s_pkg_version", "kube_version", "K8S_VER"]);
    settings.kubernetes.version = Version::of_package(&version).map_or(version, String::from);
    settings.kubernetes.image_repository = text(&["kubeadm_image_repository", "kube_image_repo"]);
    settings.kubernetes.api_port =
        text(&["apiserver_bind_port", "kube_apiserver_port", "SECURE_PORT"]);
    settings.network.pod_subnet = text(&["pod_subnet", "kube_pods_subnet", "CLUSTER_CIDR"]);
    settings.network.service_subnet =
        text(&["service_subnet", "kube_service_addresses", "SERVICE_CIDR"]);
    settings.network.domain = text(&["cluster_domain", "dns_domain", "CLUSTER_DNS_DOMAIN"]);
    settings.network.proxy_mode = text(&["kube_proxy_mode", "PROXY_MODE"]);
    settings.vip.address = text(&["apiserver_vip", "kube_vip_address"]);
    if settings.vip.address.is_empty() {
        settings.endpoint = scope.get("loadbalancer_apiserver").map(with_port).unwrap_or_default();
    } else {
        settings.vip.port = text(&["apiserver_vip_port"]);
        settings.vip.interface = text(&["apiserver_vip_iface", "kube_vip_interface"]);
        settings.vip.router_id = text(&["keepalived_virtual_router_id"]);
    }
    let plugin = text(&["kube_network_plugin", "CLUSTER_NETWORK"]);
    settings.kubernetes.cert_sans = scope.list("supplementary_addresses_in_ssl_keys", notes);
    settings.packages = scope.list("offline_tools_packages", notes);
    if scope.get("keepalived_auth_pass").is_some() {
        notes.push(Problem::info(
            "vip",
            "keepalived_auth_pass is not copied, as the cluster file holds no secrets",
        ));
    }
    found.choose_cni(&plugin);
    if let Some(folder) = playbook_folder {
        find_offline_folder(scope, folder, found);
        found.notes.push(Problem::info(
            "trust",
            "only the playbook's vars are read; see trust for root keys between nodes and for sshd",
        ));
    }
}

fn find_offline_folder(scope: &Scope<'_>, playbook_folder: &Path, found: &mut Found) {
    let archive = scope.text(&["offline_k8s_repo_tar"], &mut Vec::new());
    let named = scope.text(&["offline_dir"], &mut Vec::new());
    let candidates = [
        archive.rsplit_once('/').map_or("", |(folder, _)| folder),
        &named,
        "../files/offline",
        "files/offline",
    ];
    let mut folders = candidates
        .iter()
        .filter(|path| !path.is_empty())
        .filter_map(|path| playbook_folder.join(path).canonicalize().ok());
    match folders.find(|folder| folder.is_dir()) {
        Some(folder) => {
            found.settings.bundle = vec![folder.to_string_lossy().into_owned()];
            found.notes.push(Problem::info(
                "bundle",
                format!("took {} for the offline folder", folder.display()),
            ));
        }
        None => {
            let message = "no files/offline was found near the playbook; with no \
                bundle, the install is online";
            found.notes.push(Problem::warning("bundle", message));
        }
    }
}
