//! Flannel, with VXLAN over each node's cluster address.

use crate::framework::prelude::*;

const IMAGE: &str = "ghcr.io/flannel-io/flannel:v0.28.9";
const PLUGIN_IMAGE: &str = "ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3";

pub fn flannel_manifest(cluster: &Cluster) -> Result<String, Failure> {
    let values = json!({ "pod_subnet": cluster.network.pod_subnet, "image": IMAGE, "plugin_image": PLUGIN_IMAGE });
    render(include_str!("../../../templates/flannel.yaml.j2"), values)
}
