//! How the admin reaches the cluster: its endpoint, its kubeconfig, and a tunnel if need be.

use std::sync::Arc;

use kubewright_model::{Access, Cluster, Endpoint, Failure, Outcome};
use kubewright_node::{kube::ADMIN_CONF, ssh::quote};
use kubewright_steps::save_private;

use super::{Session, control::End, survey::Look};

pub(super) fn endpoint(look: &Look) -> Option<Endpoint> {
    let own = || {
        let host = look.survey.address_of(look.survey.acting(&look.cluster)?)?.to_string();
        Some(Endpoint { host, port: look.cluster.kubernetes.api_port })
    };
    look.cluster.shared_endpoint().or_else(own)
}

impl Session {
    pub(super) fn access(&self, look: &Look) -> Option<Access> {
        let (endpoint, node) = (endpoint(look)?, look.survey.acting(&look.cluster)?);
        let login = &look.survey.facts.get(&node.name)?.login;
        let tunnel = login.via_bastion.then(|| {
            let jump = node
                .ssh
                .proxy_jump
                .as_ref()
                .map(|jump| format!(" -J {}", quote(jump)))
                .unwrap_or_default();
            let port = if login.port == 22 { String::new() } else { format!(" -p {}", login.port) };
            format!(
                "ssh -N -L {}:{endpoint}{jump}{port} {}",
                endpoint.port,
                quote(&format!("{}@{}", login.user, node.address))
            )
        });
        Some(Access {
            endpoint: format!("https://{endpoint}"),
            kubeconfig: self.store.kubeconfig(&look.cluster.name),
            tunnel,
        })
    }

    /// For handing out credentials, which must be this cluster's.
    pub(super) async fn survey_control_planes(&self, cluster: &Cluster) -> Result<Look, End> {
        let nodes = cluster.control_planes().cloned().collect();
        let look = self.survey(&Arc::new(Cluster { nodes, ..cluster.clone() }), None).await?;
        self.require_one_cluster(&look).await?;
        Ok(look)
    }

    pub(super) async fn fetch_kubeconfig(&self, cluster: &Cluster) -> Result<End, End> {
        let look = self.survey_control_planes(cluster).await?;
        let node = look
            .survey
            .acting(cluster)
            .ok_or_else(|| Failure::new("No control plane could be reached."))?;
        let unbuilt = || {
            let advice = match look.survey.unreachable.is_empty() {
                true => "Run `kubewright apply` first",
                false => "Other control planes could not be reached",
            };
            Failure::new(format!("{} has no {ADMIN_CONF}. {advice}.", node.name))
        };
        let admin = look.machines[&node.name].read_file(ADMIN_CONF).await?.ok_or_else(unbuilt)?;
        save_private(&self.store.kubeconfig(&cluster.name), &admin.content)?;
        Ok(End { access: self.access(&look), ..End::new(Outcome::Succeeded, "") })
    }
}
