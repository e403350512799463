//! A kubelet renews its own certificate, but not once it has expired. Then a control plane signs it a new one.

use base64::{Engine, prelude::BASE64_STANDARD};
use kubewright_node::certificates::KUBELET_CLIENT;

use super::offline::{node_time, offline_config};
use crate::framework::prelude::*;

const SIGN: &str = r#"printf %s "$1" |
    kubeadm kubeconfig user --config /dev/stdin --org system:nodes --client-name "system:node:$2""#;

/// The kubelet's own way: a dated file, and a link to it. The old file stays.
const INSTALL: &str = r#"umask 077
file=${1%-current.pem}-$(date +%F-%H-%M-%S).pem
printf %s "$2" >"$file"
sync "$file"
ln -sfn "$file" "$1""#;

pub(crate) struct Reissue;

/// The certificate and then the key of a kubeconfig's one user.
fn credentials(kubeconfig: &str) -> Option<String> {
    let kubeconfig: Value = serde_saphyr::from_str(kubeconfig).ok()?;
    let part = |key: &str| {
        let pem = BASE64_STANDARD.decode(kubeconfig["users"][0]["user"][key].as_str()?).ok()?;
        String::from_utf8(pem).ok().filter(|pem| !pem.is_empty())
    };
    Some(part("client-certificate-data")? + &part("client-key-data")?)
}

#[async_trait]
impl Step for Reissue {
    const TITLE: &'static str = "replacing the kubelet's expired certificate";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let certificates = cx.machine.certificates(&cx.node.name).await?;
        let has_expired =
            certificates.iter().any(|it| it.path == KUBELET_CLIENT && it.expires <= node_time(cx));
        Ok(Inspection::unless(!has_expired, "give the kubelet a new certificate, and restart it"))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let signer = cx.run_cx.acting()?;
        let sign = Script::new(SIGN).arg(offline_config(cx.run_cx, signer)?).arg(&cx.node.name);
        let kubeconfig =
            cx.run_cx.machine(&signer.name)?.read(sign.named("kubeadm kubeconfig user")).await?;
        let pem = credentials(&kubeconfig)
            .ok_or_else(|| Failure::new("kubeadm made a kubeconfig with no certificate in it"))?;
        let install = Script::new(INSTALL).arg(KUBELET_CLIENT).arg(pem);
        cx.run(install.named("installing the kubelet's certificate")).await?;
        cx.machine.refresh_unit("kubelet", Refresh::Restart, &[], &cx.echo()).await
    }
}
