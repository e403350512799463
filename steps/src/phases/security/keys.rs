//! The API servers' EncryptionConfiguration. Each writes Secrets with its first key, and reads them with any.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::framework::prelude::*;

/// Among the certificates, which the API server mounts and every backup holds.
pub(crate) const PATH: &str = "/etc/kubernetes/pki/encryption.yaml";

/// A key, or plain text.
#[derive(Clone, PartialEq)]
pub(super) struct Provider(Value);

impl Provider {
    fn plain() -> Self {
        Self(json!({ "identity": {} }))
    }

    /// secretbox, unlike AES-GCM, need not be rotated after so many writes, and unlike AES-CBC it is authenticated.
    fn generate(number: u32) -> Self {
        let secret = BASE64_STANDARD.encode(rand::random::<[u8; 32]>());
        Self(
            json!({ "secretbox": { "keys": [{ "name": format!("key{number}"), "secret": secret }] } }),
        )
    }

    /// 0 for plain text. None for a provider that kubewright did not write.
    fn number(&self) -> Option<u32> {
        match self.0["secretbox"]["keys"].as_array().map(Vec::as_slice) {
            Some([key]) => key["name"].as_str()?.strip_prefix("key")?.parse().ok(),
            _ => (*self == Self::plain()).then_some(0),
        }
    }

    pub(super) fn name(&self) -> String {
        self.number()
            .filter(|number| *number > 0)
            .map_or("plain text".to_owned(), |number| format!("key{number}"))
    }

    /// A pattern for how a Secret begins in etcd, as etcdctl quotes it.
    pub(super) fn prefix(&self) -> String {
        match self.number() {
            Some(0) => r"k8s\x00".to_owned(),
            _ => format!("k8s:enc:secretbox:v1:{}:", self.name()),
        }
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct Keys(pub(super) Vec<Provider>);

impl Keys {
    pub(crate) fn first(run_cx: &RunContext) -> Self {
        Self(vec![new_key(run_cx, 0)])
    }

    /// Beside servers that have a file, the same. Otherwise it may read the new key, but not yet write with it.
    pub(crate) async fn for_a_server_without(cx: &Context<'_>) -> Outcome<Self> {
        let files = on_members(cx.run_cx).await?.into_iter().filter_map(|(_, keys)| keys);
        let first = || Self(vec![Provider::plain(), new_key(cx.run_cx, 0)]);
        match files.max_by_key(|keys| keys.0.len()) {
            None if cx.run_cx.survey.live.iter().filter_map(|live| live.settings.as_ref()).any(
                |settings| {
                    settings
                        .api_flags
                        .iter()
                        .any(|flag| flag == kubewright_model::Security::ENCRYPTION_FLAG)
                },
            ) =>
            {
                Err(failure!(
                    "no control plane has {PATH} any more, and a new key would not open the Secrets. Every backup holds it"
                ))
            }
            found => Ok(found.unwrap_or_else(first)),
        }
    }

    fn document(&self) -> Value {
        let providers = Vec::from_iter(self.0.iter().map(|provider| &provider.0));
        json!({
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "EncryptionConfiguration",
            "resources": [{ "resources": ["secrets"], "providers": providers }],
        })
    }

    pub(crate) fn file(&self) -> Outcome<File> {
        let text = serde_saphyr::to_string(&self.document())
            .map_err(|_| failure!("cannot write {PATH}"))?;
        Ok(File::new(
            PATH,
            format!("# Managed by kubewright. Without it, no Secret can be read.\n{text}"),
        )
        .secret()
        .shared())
    }

    /// None if it holds more than kubewright would write.
    fn parse(text: &str) -> Option<Self> {
        let document: Value = serde_saphyr::from_str(text).ok()?;
        let providers =
            document["resources"][0]["providers"].as_array()?.iter().cloned().map(Provider);
        let keys = Self(providers.collect());
        let is_ours = !keys.0.is_empty()
            && keys.0.iter().all(|it| it.number().is_some())
            && keys.document() == document;
        is_ours.then_some(keys)
    }
}

/// The one key that this run makes, numbered after `newest`.
fn new_key(run_cx: &RunContext, newest: u32) -> Provider {
    Provider(run_cx.new_key.get_or_init(|| Provider::generate(newest + 1).0).clone())
}

/// The file of each control plane that has joined and was reached. One that somebody has rewritten counts as none.
pub(crate) async fn on_members(run_cx: &RunContext) -> Outcome<Vec<(&Node, Option<Keys>)>> {
    let read = async |node, machine: &Machine| {
        let (has_joined, text) = tokio::try_join!(
            machine.exists(kubewright_node::api::ADMIN_CONF),
            machine.read_text(PATH)
        )?;
        Outcome::Ok(has_joined.then(|| (node, text.as_deref().and_then(Keys::parse))))
    };
    let ours = run_cx
        .reached_control_planes()
        .filter(|(node, _)| run_cx.survey.membership.mismatch(&node.name).is_none());
    Ok(try_join_all(ours.map(|(node, machine)| read(node, machine)))
        .await?
        .into_iter()
        .flatten()
        .collect())
}

pub(crate) async fn is_edited(machine: &Machine) -> Outcome<bool> {
    Ok(machine.read_text(PATH).await?.is_some_and(|text| Keys::parse(&text).is_none()))
}

/// What every Secret is to be written with. None if the cluster has no key file.
pub(super) fn goal(run_cx: &RunContext, files: &[(&Node, Option<Keys>)]) -> Option<Provider> {
    let providers = files.iter().filter_map(|(_, keys)| keys.as_ref()).flat_map(|keys| &keys.0);
    let newest = providers.max_by_key(|provider| provider.number())?;
    Some(match run_cx.cluster.security.encrypt_secrets {
        Some(false) => Provider::plain(),
        Some(true) if *newest == Provider::plain() => new_key(run_cx, 0),
        _ => run_cx.new_key.get().map_or_else(|| newest.clone(), |key| Provider(key.clone())),
    })
}

/// Has this run bring in a new key, unless it must first finish with one that an earlier run began.
pub(crate) async fn begin_rotation(run_cx: &RunContext) -> Outcome {
    let files = on_members(run_cx).await?;
    let newest = goal(run_cx, &files).and_then(|goal| goal.number()).filter(|number| *number > 0);
    let (Some(newest), true) = (newest, files.iter().all(|(_, keys)| keys.is_some())) else {
        return Err(Failure::new(
            "kubewright does not encrypt this cluster's Secrets. Set `security.encryptSecrets: true` and run `kubewright apply`",
        ));
    };
    if files.iter().flat_map(|(_, keys)| keys).all(|keys| keys.0.len() == 1) {
        new_key(run_cx, newest);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_back_unless_somebody_has_added_to_it() {
        let keys = Keys(vec![Provider::generate(2), Provider::plain()]);
        let text = String::from_utf8(keys.file().unwrap().content).unwrap();
        assert!(Keys::parse(&text) == Some(keys));
        assert!(Keys::parse(&text.replace("secrets", "configmaps")).is_none());
    }
}
