//! Offers to delete the playbook's join scripts, and to revoke the secrets that it made for joining.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::SignedDuration;
use kubewright_model::{Answer, Question};
use kubewright_node::api::objects::Data;

use crate::{framework::prelude::*, phases::kubeadm::tokens::TOKENS};

const SCRIPTS: [&str; 2] = ["/root/join-worker.sh", "/root/join-controlplane.sh"];
/// The admin has said no. Only `--adopt` asks again.
const KEPT: &str = "/var/lib/kubewright/join-scripts-kept";
/// How kubeadm describes the tokens that `--upload-certs` makes.
const FOR_CERTIFICATES: &str = "Proxy for managing TTL";
/// Init makes kubeadm-config this long, at most, before its own token, which has no description.
const MOMENT: SignedDuration = SignedDuration::from_secs(30);

pub(super) struct JoinScripts;

/// Each script's path, and the id of its token.
async fn scripts(cx: &Context<'_>) -> Outcome<Vec<(&'static str, String)>> {
    if cx.adoption().is_none() || !cx.cluster.adopt && cx.machine.exists(KEPT).await? {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for path in SCRIPTS {
        let script = cx.machine.read_text(path).await?;
        found.extend(script.as_deref().and_then(token_id).map(|id| (path, id.to_owned())));
    }
    Ok(found)
}

fn token_id(script: &str) -> Option<&str> {
    let mut words = script.split_whitespace().skip_while(|word| *word != "--token");
    Some(words.nth(1)?.split_once('.')?.0)
}

fn is_the_playbooks(token: &Data, ids: &[String], init: Option<Timestamp>) -> bool {
    let field = |name: &str| {
        BASE64_STANDARD.decode(token.data.get(name).map_or("", String::as_str)).unwrap_or_default()
    };
    let with_init = token
        .metadata
        .creation_timestamp
        .zip(init)
        .is_some_and(|(made, init)| made.duration_since(init) < MOMENT);
    ids.iter().any(|id| id.as_bytes() == field("token-id"))
        || field("description").starts_with(FOR_CERTIFICATES.as_bytes())
        || with_init && field("description").is_empty()
}

/// `kubeadm-certs` holds the CA's keys, locked with the certificate key that one script has.
async fn revoke(cx: &Context<'_>, ids: &[String]) -> Outcome {
    let api = cx.run_cx.api()?;
    let (tokens, config) =
        tokio::try_join!(api.list::<Data>(TOKENS), api.config_map("kubeadm-config"))?;
    let init = config.and_then(|config| config.metadata.creation_timestamp);
    let names = tokens.iter().filter(|token| is_the_playbooks(token, ids, init));
    let mut words =
        vec!["delete", "--namespace=kube-system", "--ignore-not-found", "secret", "kubeadm-certs"];
    words.extend(names.map(|token| token.metadata.name.as_str()));
    api.run(&words, "", &cx.echo()).await
}

#[async_trait]
impl Step for JoinScripts {
    const TITLE: &'static str = "deleting the playbook's join scripts";
    const PROVES_ITSELF: bool = true;

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let offer = |(path, _)| Change::new(format!("offer to delete {path} and revoke its token"));
        Ok(Inspection::of(scripts(cx).await?.into_iter().map(offer)))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let (paths, ids): (Vec<&str>, Vec<String>) = scripts(cx).await?.into_iter().unzip();
        let text = format!(
            "With {}, anybody can join the cluster. Delete them from {}, and revoke their token, kubeadm's \
             default token and the uploaded certificates?",
            paths.join(" and "),
            cx.node.name
        );
        let question = Question::Confirm { text, risk: Risk::Safe, type_to_confirm: None };
        match cx.reporter.ask(question).await {
            Answer::Yes => {
                revoke(cx, &ids).await?;
                cx.run(Script::command(["rm", "-fv", KEPT]).args(paths)).await
            }
            Answer::No => cx.machine.write_file(&File::new(KEPT, "").shared()).await,
            Answer::Secret(_) | Answer::Unavailable => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_that_the_admin_made_is_not_revoked() {
        let script = "kubeadm join 192.0.2.58:16443 --token abc123.0123456789abcdef --more";
        let ids = [token_id(script).unwrap().to_owned()];
        let is_revoked = |id: &str, description: &str, time: &str| {
            let [id, description] = [id, description].map(|text| BASE64_STANDARD.encode(text));
            let token = json!({
                "metadata": { "creationTimestamp": format!("2026-01-01T{time}Z") },
                "data": { "token-id": id, "description": description },
            });
            is_the_playbooks(
                &serde_json::from_value(token).unwrap(),
                &ids,
                "2026-01-01T10:00:00Z".parse().ok(),
            )
        };
        assert!(is_revoked("abc123", "", "11:00:00"));
        assert!(is_revoked("def456", "Proxy for managing TTL for it", "11:00:00"));
        assert!(is_revoked("def456", "", "10:00:01"));
        assert!(!is_revoked("def456", "", "11:00:00"));
        assert!(!is_revoked("def456", "for the autoscaler", "10:00:01"));
    }
}
