//! kubelet starts no pod without /etc/resolv.conf, which an isolated machine may lack.

use async_trait::async_trait;
use kubewright_node::files::File;

use crate::{
    context::Context,
    desired::{Configure, Desired},
    step::Outcome,
};

const PATH: &str = "/etc/resolv.conf";

pub(crate) struct Resolver;

#[async_trait]
impl Configure for Resolver {
    const TITLE: &'static str = "creating /etc/resolv.conf";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        let missing = !cx.machine.exists(PATH).await?;
        let file = File::new(PATH, "# kubelet needs this file, even with no nameserver in it.\n");
        Ok(Desired::nothing().files(missing.then_some(file)))
    }
}
