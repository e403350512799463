//! The machine takes its node's name, and keeps it across boots.

use crate::framework::prelude::*;

const CLOUD_INIT: &str =
    "# Managed by kubewright.\npreserve_hostname: true\nmanage_etc_hosts: false\n";

pub(crate) struct Hostname;

#[async_trait]
impl Configure for Hostname {
    const TITLE: &'static str = "setting the hostname";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        let name = &cx.node.name;
        let cloud_init = cx.machine.exists("/etc/cloud/cloud.cfg.d").await?;
        Ok(Desired::nothing()
            .file(File::new("/etc/hostname", format!("{name}\n")).shared())
            .files(
                cloud_init
                    .then(|| File::new("/etc/cloud/cloud.cfg.d/99-kubewright.cfg", CLOUD_INIT)),
            )
            .state(
                format!("rename the machine to {name}"),
                Script::new(r#"[ "$(uname -n)" = "$1" ]"#).arg(name),
                Script::command(["hostname", name]),
            ))
    }
}
