//! The names in the API server's certificate. It reads a new one without a restart.

use std::net::IpAddr;

use kubewright_node::certificates::names_in;

use super::documents;
use crate::{
    framework::prelude::*,
    phases::kubeadm::static_pods::{init_document, items},
};

const CERTIFICATE: &str = "/etc/kubernetes/pki/apiserver.crt";
const KEY: &str = "/etc/kubernetes/pki/apiserver.key";

/// CONFIG, which ends with its ClusterConfiguration. Prints the key, a form feed and the certificate.
const ISSUE: &str = r#"folder=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$folder"' EXIT
ln -s /etc/kubernetes/pki/ca.crt /etc/kubernetes/pki/ca.key "$folder"
printf '%scertificatesDir: %s\n' "$1" "$folder" >"$folder/config"
unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
kubeadm init phase certs apiserver --config "$folder/config" >/dev/null
cat "$folder/apiserver.key"; printf '\f'; cat "$folder/apiserver.crt""#;

pub(super) struct NewNames {
    kept: Vec<String>,
    added: Vec<String>,
    removed: Vec<String>,
}

fn names(settings: &Value) -> Vec<String> {
    let names = items(&settings["apiServer"]["certSANs"]).iter().filter_map(Value::as_str);
    names
        .map(|name| name.parse::<IpAddr>().map_or(name.to_owned(), |address| address.to_string()))
        .collect()
}

impl NewNames {
    /// None if the certificate is right, or is too broken for this step to judge.
    pub(super) async fn of(cx: &Context<'_>, last: &Value, wish: &Value) -> Outcome<Option<Self>> {
        let (last, mut added) = (names(last), names(wish));
        if last.is_empty() && added.is_empty() {
            return Ok(None);
        }
        let found = cx.machine.read_text(CERTIFICATE).await?;
        let Some(present) = found.as_deref().and_then(names_in) else { return Ok(None) };
        let needed = [names(&documents::CLUSTER.plain(cx)?), added.clone()].concat();
        added.retain(|name| !present.contains(name));
        let (removed, kept): (Vec<_>, _) =
            present.into_iter().partition(|name| last.contains(name) && !needed.contains(name));
        Ok((!added.is_empty() || !removed.is_empty()).then_some(Self { kept, added, removed }))
    }

    pub(super) fn change(&self) -> Change {
        let parts = [("with", &self.added), ("without", &self.removed)].into_iter();
        let parts = parts
            .filter(|(_, names)| !names.is_empty())
            .map(|(word, names)| format!("{word} {}", names.join(", ")));
        Change::new(format!(
            "issue the API server's certificate {}; nothing restarts",
            Vec::from_iter(parts).join(" and ")
        ))
    }

    /// `config` is the ClusterConfiguration.
    pub(super) async fn issue(&self, cx: &Context<'_>, config: &Value) -> Outcome<[File; 2]> {
        let mut config = config.clone();
        config["apiServer"]["certSANs"] = json!([&self.kept[..], &self.added].concat());
        config.as_object_mut().and_then(|fields| fields.remove("certificatesDir"));
        let text = format!("{}\n---\n{}", init_document(cx, &config)?, documents::text(&config)?);
        let issued = cx
            .machine
            .read(Script::new(ISSUE).arg(text).named("kubeadm init phase certs apiserver"))
            .await?;
        let (key, certificate) = issued
            .split_once('\u{c}')
            .ok_or_else(|| Failure::new("kubeadm issued no certificate"))?;
        Ok([File::new(KEY, key).secret().shared(), File::new(CERTIFICATE, certificate).shared()])
    }

    pub(super) async fn await_served(&self, cx: &Context<'_>) -> Outcome {
        let Some(name) = self.added.first() else { return Ok(()) };
        let (api, name) =
            (cx.run_cx.api_on(cx.node)?, format!("--tls-server-name={}", name.replace('*', "any")));
        let ask = || async {
            api.run(&["get", "--raw=/version", &name], "", &|_| {}).await.map(|()| None)
        };
        cx.wait("the API server to use its new certificate", Duration::from_secs(90), ask).await
    }
}
