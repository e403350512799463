//! The server and the credentials that a kubeconfig on a node names.

use base64::{Engine, prelude::BASE64_STANDARD};
use kubewright_model::{Failure, failure};
use serde_json::Value;

use crate::{
    Machine,
    http::{Request, Tls},
};

/// The cluster or the user of the current context.
fn current<'a>(kubeconfig: &'a Value, kind: &str) -> &'a Value {
    let named = |kind: &str, name: &Value| {
        let entries = kubeconfig[format!("{kind}s")].as_array().into_iter().flatten();
        entries
            .into_iter()
            .find(|entry| entry["name"] == *name)
            .map_or(&Value::Null, |entry| &entry[kind])
    };
    named(kind, &named("context", &kubeconfig["current-context"])[kind])
}

/// PEM that is either embedded or in a file of its own.
async fn pem(machine: &Machine, entry: &Value, key: &str) -> Result<Vec<u8>, Failure> {
    let data = entry[format!("{key}-data")].as_str().unwrap_or_default();
    Ok(match entry[key].as_str() {
        Some(path) => machine.read_file(path).await?.map(|file| file.content).unwrap_or_default(),
        None => BASE64_STANDARD.decode(data).unwrap_or_default(),
    })
}

/// A request for the root of the kubeconfig's server.
pub(super) async fn request(machine: &Machine, path: &str) -> Result<Request, Failure> {
    let (text, now) = tokio::try_join!(machine.read_text(path), machine.now())?;
    let text = text.ok_or_else(|| failure!("{path} does not exist"))?;
    // The parser's excerpt could show the key.
    let kubeconfig: Value =
        serde_saphyr::from_str(&text).map_err(|_| failure!("{path} is not valid YAML"))?;
    let (cluster, user) = (current(&kubeconfig, "cluster"), current(&kubeconfig, "user"));
    let (authorities, certificate, key) = tokio::try_join!(
        pem(machine, cluster, "certificate-authority"),
        pem(machine, user, "client-certificate"),
        pem(machine, user, "client-key")
    )?;
    let identity = if certificate == key { key } else { [certificate, key].join(&b'\n') };
    let token = user["token"].as_str().map(|token| ("authorization", format!("Bearer {token}")));
    Ok(Request {
        url: cluster["server"].as_str().unwrap_or_default().trim_end_matches('/').to_owned(),
        headers: Vec::from_iter(token),
        tls: Tls { authorities, identity, now },
        ..Request::default()
    })
}
