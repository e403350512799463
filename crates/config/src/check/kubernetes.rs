//! The `kubernetes` section.

use kubewright_model::{
    DEFAULT_API_PORT, DEFAULT_IMAGE_REPOSITORY, Kubernetes, OLDEST_KUBERNETES, Version,
};
use serde_json::Value;

use super::{
    checker::Checker,
    syntax::{self, Parsed},
};
use crate::KubernetesDraft;

const PATCH_KINDS: [&str; 5] = [
    "InitConfiguration",
    "JoinConfiguration",
    "ClusterConfiguration",
    "KubeletConfiguration",
    "KubeProxyConfiguration",
];

impl Checker {
    /// With the version, if it is a good one.
    pub(super) fn kubernetes(&mut self, draft: &KubernetesDraft) -> (Kubernetes, Option<Version>) {
        let version = self.required(
            "kubernetes.version",
            &draft.version,
            "a version such as 1.33.4",
            version,
        );
        for (index, patch) in draft.patches.iter().enumerate() {
            let kind = patch.get("kind").and_then(Value::as_str).unwrap_or_default();
            let wanted = format!("the kind to merge it into: {}", PATCH_KINDS.join(", "));
            self.required(
                &format!("kubernetes.patches[{index}].kind"),
                kind,
                &wanted,
                |kind: &str| syntax::one_of(kind, &PATCH_KINDS.map(|kind| (kind, ()))),
            );
        }
        let kubernetes = Kubernetes {
            version: version.unwrap_or(OLDEST_KUBERNETES),
            image_repository: self
                .optional(
                    "kubernetes.imageRepository",
                    &draft.image_repository,
                    syntax::image_repository,
                )
                .unwrap_or_else(|| DEFAULT_IMAGE_REPOSITORY.to_owned()),
            api_port: self
                .optional("kubernetes.apiPort", &draft.api_port, free_port)
                .unwrap_or(DEFAULT_API_PORT),
            cert_sans: self.list("kubernetes.certSANs", &draft.cert_sans, certificate_name),
            patches: draft.patches.clone(),
        };
        (kubernetes, version)
    }
}

fn version(text: &str) -> Parsed<Version> {
    let bare = text.strip_prefix('V').unwrap_or(text);
    let version: Version = bare.parse().map_err(|_| "is not a full version such as 1.33.4")?;
    if version < OLDEST_KUBERNETES {
        return Err(format!("is older than {}, the oldest that is supported", OLDEST_KUBERNETES));
    }
    syntax::accept(text, version.major == 1, "is not a version of Kubernetes 1").map(|_| version)
}

/// A port that nothing else on a control plane listens on.
pub(super) fn free_port(text: &str) -> Parsed<u16> {
    let owner = match syntax::port(text)? {
        22 => "sshd",
        2379..=2381 => "etcd",
        10248 | 10250 => "the kubelet",
        10249 | 10256 => "kube-proxy",
        10257 => "the controller manager",
        10259 => "the scheduler",
        port => return Ok(port),
    };
    Err(format!("is a port of {owner}"))
}

fn certificate_name(text: &str) -> Parsed {
    let is_name =
        !syntax::is_numeric(text) && syntax::is_dns_name(text.strip_prefix("*.").unwrap_or(text));
    let good = is_name || text.parse::<std::net::IpAddr>().is_ok();
    syntax::accept(text, good, "is not an IP address or a lowercase DNS name")
}
