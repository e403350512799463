//! The images that the installed kubeadm asks for.

use super::config;
use crate::{framework::prelude::*, phases::repos::version_of};

/// The images that the installed kubeadm will ask for, by their exact names. None until it is installed.
pub(crate) async fn required_images(cx: &Context<'_>) -> Outcome<Option<Vec<String>>> {
    let script = Script::new(r#"printf %s "$1" | kubeadm config images list --config /dev/stdin"#);
    let script = script
        .arg(config::init(cx.cluster, &cx.run_cx.survey, cx.node)?)
        .named("kubeadm config images list");
    let list = async {
        match cx.run_cx.kubeadm_images.get() {
            Some(list) => Ok(list.clone()),
            None => Outcome::Ok(cx.machine.read(script).await?.lines().map(String::from).collect()),
        }
    };
    let (packages, list) = tokio::join!(cx.packages().installed(), list);
    if version_of("kubeadm", &packages?) != Some(cx.cluster.kubernetes.version) {
        return Ok(None);
    }
    let list = list?;
    Ok(Some(cx.run_cx.kubeadm_images.get_or_init(|| list).clone()))
}
