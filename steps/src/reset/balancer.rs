//! Gives the VIP up, and puts the balancers' own files back.

use async_trait::async_trait;
use kubewright_engine::Inspection;
use kubewright_node::Script;

use super::is_ours;
use crate::{
    context::Context,
    lb::{HAPROXY_CONFIG, KEEPALIVED_CHECK, KEEPALIVED_CONFIG, KEEPALIVED_MEMBERSHIP},
    step::{Outcome, Step},
};

pub(crate) struct Balancer;

/// The units that run with a configuration of ours. A balancer that the admin set up is not one of them.
async fn our_units(cx: &Context<'_>) -> Outcome<Vec<&'static str>> {
    let mut units = Vec::new();
    for (unit, config) in [("keepalived", KEEPALIVED_CONFIG), ("haproxy", HAPROXY_CONFIG)] {
        let text = cx.machine.read_text(config).await?.unwrap_or_default();
        units.extend(text.contains("# Managed by kubewright.").then_some(unit));
    }
    Ok(units)
}

#[async_trait]
impl Step for Balancer {
    fn title(&self) -> &'static str {
        "removing the VIP"
    }

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let units = our_units(cx).await?;
        Ok(Inspection::unless(
            !is_ours(cx)? || units.is_empty(),
            format!("stop {}", units.join(" and ")),
        ))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        cx.run(
            Script::command(["systemctl", "disable", "--quiet", "--now"])
                .args(our_units(cx).await?),
        )
        .await?;
        if let Some(vip) = &cx.cluster.vip {
            // A keepalived that was killed leaves the address behind.
            cx.run(Script::command([
                "ip",
                "address",
                "flush",
                "to",
                &format!("{}/32", vip.address),
            ]))
            .await?;
        }
        cx.machine
            .restore_files(&[
                KEEPALIVED_CONFIG,
                KEEPALIVED_CHECK,
                KEEPALIVED_MEMBERSHIP,
                HAPROXY_CONFIG,
            ])
            .await
    }
}
