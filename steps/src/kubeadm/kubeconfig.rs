//! The admin kubeconfig: for root on each control plane, and on the jump host.

use async_trait::async_trait;
use kubewright_engine::Inspection;
use kubewright_model::{Change, Failure};
use kubewright_node::{files::File, kube::ADMIN_CONF};

use crate::{
    context::Context,
    jump_host,
    step::{Outcome, Step},
};

pub(crate) const ROOT_KUBECONFIG: &str = "/root/.kube/config";

pub(crate) struct Kubeconfig;

/// A copy that the admin has added contexts to still counts, as long as it has the current credentials.
fn has_credentials_of(copy: &str, admin: &str) -> bool {
    admin.lines().filter(|line| line.contains("-data: ")).all(|line| copy.contains(line.trim()))
}

/// admin.conf, whether root's copy is behind it, and whether the jump host's is.
async fn look(cx: &Context<'_>) -> Outcome<Option<(String, bool, bool)>> {
    let (admin, roots) =
        tokio::try_join!(cx.machine.read_text(ADMIN_CONF), cx.machine.read_text(ROOT_KUBECONFIG))?;
    let Some(admin) = admin else { return Ok(None) };
    let local = jump_host::read_or_empty(&cx.site.jump_host.kubeconfig)?;
    let root_behind = !has_credentials_of(&roots.unwrap_or_default(), &admin);
    let local_behind =
        cx.is_acting() && !has_credentials_of(&String::from_utf8_lossy(&local), &admin);
    Ok(Some((admin, root_behind, local_behind)))
}

#[async_trait]
impl Step for Kubeconfig {
    fn title(&self) -> &'static str {
        "saving the kubeconfig"
    }

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let for_root = format!("copy admin.conf to {ROOT_KUBECONFIG}");
        let Some((_, root_behind, local_behind)) = look(cx).await? else {
            return Ok(Inspection::Unknown(for_root));
        };
        let for_admin = format!("save {} on the jump host", cx.site.jump_host.kubeconfig.display());
        Ok(Inspection::of(
            [root_behind.then_some(for_root), local_behind.then_some(for_admin)]
                .into_iter()
                .flatten()
                .map(Change::new),
        ))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let (admin, root_behind, local_behind) =
            look(cx).await?.ok_or_else(|| Failure::new(format!("{ADMIN_CONF} is missing")))?;
        if root_behind {
            cx.machine.write_file(&File::new(ROOT_KUBECONFIG, admin.as_str()).mode(0o600)).await?;
        }
        if local_behind {
            jump_host::save_private(&cx.site.jump_host.kubeconfig, admin.as_bytes())?;
        }
        Ok(())
    }
}
