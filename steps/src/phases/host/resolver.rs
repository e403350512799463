//! kubelet starts no pod without /etc/resolv.conf, which an isolated machine may lack.

use crate::framework::prelude::*;

const PATH: &str = "/etc/resolv.conf";

/// A disabled resolver leaves a link into /run, and a file written through that would be gone after a reboot.
const CREATE: &str = r##"if [ -L "$1" ]; then mv "$1" "$1.before-kubewright"; fi
echo "# kubelet needs this file, even if it is empty." >"$1""##;

pub(crate) struct Resolver;

#[async_trait]
impl Configure for Resolver {
    const TITLE: &'static str = "creating /etc/resolv.conf";

    async fn desired(&self, _: &Context<'_>) -> Outcome<Desired> {
        let exists = Script::command(["test", "-e", PATH]);
        Ok(Desired::nothing().state(
            format!("create {PATH}"),
            exists,
            Script::new(CREATE).arg(PATH),
        ))
    }
}
