//! Offers to delete the playbook's join scripts, and to revoke the secrets that it made for joining.

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use kubewright_engine::Inspection;
use kubewright_model::{Answer, Change, Question, Risk};
use kubewright_node::{Script, files::File, kube::text};
use serde_json::Value;

use crate::{
    context::Context,
    step::{Outcome, Step},
};

const SCRIPTS: [&str; 2] = ["/root/join-worker.sh", "/root/join-controlplane.sh"];
const TOKENS: &str =
    "/api/v1/namespaces/kube-system/secrets?fieldSelector=type%3Dbootstrap.kubernetes.io%2Ftoken";
/// The admin has said no. Only `--adopt` asks again.
const KEPT: &str = "/var/lib/kubewright/join-scripts-kept";
/// How kubeadm describes the tokens that `init` and `--upload-certs` make without being asked.
const BY_PRODUCTS: [&str; 2] = ["The default bootstrap token", "Proxy for managing TTL"];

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

fn is_the_playbooks(token: &Value, ids: &[String]) -> bool {
    let field = |name: &str| BASE64_STANDARD.decode(text(&token["data"][name])).unwrap_or_default();
    ids.iter().any(|id| id.as_bytes() == field("token-id"))
        || BY_PRODUCTS.iter().any(|start| field("description").starts_with(start.as_bytes()))
}

/// `kubeadm-certs` holds the CA's keys, locked with the certificate key that one script has.
async fn revoke(cx: &Context<'_>, ids: &[String]) -> Outcome {
    let api = cx.site.api()?;
    let tokens = api.list(TOKENS).await?;
    let names = tokens.iter().filter(|token| is_the_playbooks(token, ids));
    let mut words =
        vec!["delete", "--namespace=kube-system", "--ignore-not-found", "secret", "kubeadm-certs"];
    words.extend(names.filter_map(|token| token["metadata"]["name"].as_str()));
    api.run(&words, "", &cx.echo()).await
}

#[async_trait]
impl Step for JoinScripts {
    fn title(&self) -> &'static str {
        "deleting the playbook's join scripts"
    }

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
            Answer::No => cx.machine.write_file(&File::new(KEPT, "")).await,
            Answer::Secret(_) | Answer::Unavailable => Ok(()),
        }
    }

    fn proves_itself(&self) -> bool {
        true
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
        let token = |id: &str, description: &str| {
            let [id, description] = [id, description].map(|text| BASE64_STANDARD.encode(text));
            json!({ "data": { "token-id": id, "description": description } })
        };
        assert!(is_the_playbooks(&token("abc123", ""), &ids));
        assert!(is_the_playbooks(&token("def456", "Proxy for managing TTL for it"), &ids));
        assert!(!is_the_playbooks(&token("def456", ""), &ids));
    }
}
