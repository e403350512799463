//! Bootstrap tokens: made when needed, short-lived, and revoked afterwards.

use std::time::Duration;

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use kubewright_engine::Inspection;
use kubewright_model::Failure;
use kubewright_node::{Script, kube::text};
use rand::distr::{Alphanumeric, SampleString};
use serde_json::json;

use crate::framework::{context::Context, outcome::Outcome, step::Step};

pub(crate) const TOKENS: &str =
    "/api/v1/namespaces/kube-system/secrets?fieldSelector=type%3Dbootstrap.kubernetes.io%2Ftoken";
/// Tells our tokens from the admin's, which are never touched.
pub(super) const DESCRIPTION: &str = "kubewright";
const LIFETIME: SignedDuration = SignedDuration::from_mins(20);

pub(super) struct Token {
    id: String,
    secret: String,
}

impl Token {
    /// Made as a Secret on standard input, since `kubeadm token create` would show it in the process list.
    pub(super) async fn create(cx: &Context<'_>) -> Outcome<Self> {
        let random = |length| Alphanumeric.sample_string(&mut rand::rng(), length).to_lowercase();
        let token = Self { id: random(6), secret: random(16) };
        // The cluster's clock decides when the token expires, and it may have been set since the survey.
        let acting = cx.run_cx.machine(&cx.run_cx.acting()?.name)?;
        let clock = acting.read(Script::command(["date", "+%s"])).await?;
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "bootstrap.kubernetes.io/token",
            "metadata": { "name": token.secret_name(), "namespace": "kube-system" },
            "stringData": {
                "description": DESCRIPTION,
                "token-id": token.id,
                "token-secret": token.secret,
                "expiration": expiry(&clock)?,
                "usage-bootstrap-authentication": "true",
                "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
            },
        })
        .to_string();
        let api = cx.run_cx.api()?;
        // The API pauses while another control plane joins etcd.
        let create = || async { api.apply(&secret, &|_| {}).await.map(|()| None) };
        cx.wait("the API to accept a join token", Duration::from_secs(90), create).await?;
        Ok(token)
    }

    pub(super) fn text(&self) -> String {
        format!("{}.{}", self.id, self.secret)
    }

    fn secret_name(&self) -> String {
        format!("bootstrap-token-{}", self.id)
    }

    pub(super) async fn revoke(self, cx: &Context<'_>) -> Outcome {
        delete(cx, &self.secret_name()).await
    }
}

/// `clock` is in seconds since 1970.
fn expiry(clock: &str) -> Outcome<String> {
    let now = clock.trim().parse().ok().and_then(|second| Timestamp::from_second(second).ok());
    let now = now.ok_or_else(|| Failure::new(format!("`date` gave no time: {}", clock.trim())))?;
    Ok(format!("{:.0}", now + LIFETIME))
}

async fn delete(cx: &Context<'_>, name: &str) -> Outcome {
    let words =
        ["delete", "--namespace=kube-system", "--ignore-not-found", "--wait=false", "secret", name];
    cx.run_cx.api()?.run(&words, "", &cx.echo()).await
}

async fn ours(cx: &Context<'_>) -> Outcome<Vec<String>> {
    let tokens = cx.run_cx.api()?.list(TOKENS).await?;
    let ours = tokens
        .iter()
        .filter(|token| token["data"]["description"] == BASE64_STANDARD.encode(DESCRIPTION));
    Ok(ours.map(|token| text(&token["metadata"]["name"])).collect())
}

pub(crate) async fn revoke_all(cx: &Context<'_>) -> Outcome {
    for name in ours(cx).await? {
        delete(cx, &name).await?;
    }
    Ok(())
}

/// Revokes what an interrupted run left.
pub(crate) struct Revoke;

#[async_trait]
impl Step for Revoke {
    fn title(&self) -> &'static str {
        "revoking join tokens"
    }

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let summary = "revoke leftover join tokens";
        Ok(ours(cx).await.map_or(Inspection::Unknown(summary.to_owned()), |left| {
            Inspection::unless(left.is_empty(), summary)
        }))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        revoke_all(cx).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_lasts_twenty_minutes_by_the_clusters_clock() {
        assert_eq!(expiry("86400\n").unwrap(), "1970-01-02T00:20:00Z");
        assert!(expiry("").is_err());
    }
}
