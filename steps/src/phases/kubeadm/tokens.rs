//! Bootstrap tokens: made when needed, short-lived, and revoked afterwards.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::SignedDuration;
use kubewright_node::api::objects::Data;
use rand::distr::{Alphanumeric, SampleString};

use crate::framework::prelude::*;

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
        let expiry = acting.now().await? + LIFETIME;
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "bootstrap.kubernetes.io/token",
            "metadata": { "name": token.secret_name(), "namespace": "kube-system" },
            "stringData": {
                "description": DESCRIPTION,
                "token-id": token.id,
                "token-secret": token.secret,
                "expiration": format!("{expiry:.0}"),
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

async fn delete(cx: &Context<'_>, name: &str) -> Outcome {
    let words =
        ["delete", "--namespace=kube-system", "--ignore-not-found", "--wait=false", "secret", name];
    cx.run_cx.api()?.run(&words, "", &cx.echo()).await
}

async fn ours(cx: &Context<'_>) -> Outcome<Vec<String>> {
    let tokens = cx.run_cx.api()?.list::<Data>(TOKENS).await?.into_iter();
    let ours = tokens
        .filter(|it| it.data.get("description") == Some(&BASE64_STANDARD.encode(DESCRIPTION)));
    Ok(ours.map(|token| token.metadata.name).collect())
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
    const TITLE: &'static str = "revoking join tokens";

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
