//! The node's images: imported from the bundle, pulled where it lacks them, and pinned.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use kubewright_bundle::Part;
use kubewright_engine::Inspection;
use kubewright_model::{Change, Failure};

use crate::{
    context::Context,
    kubeadm::required_images,
    repos::{archive_path, image_parts},
    step::{Outcome, Step},
};

pub(crate) struct Images;

struct Gaps<'a> {
    import: Vec<&'a Part>,
    pull: Vec<String>,
    pin: Vec<String>,
}

fn is_for_control_planes(image: &str) -> bool {
    ["/kube-apiserver:", "/kube-controller-manager:", "/kube-scheduler:", "/etcd:"]
        .iter()
        .any(|name| image.contains(name))
}

fn gaps<'a>(
    cx: &'a Context<'_>,
    required: Vec<String>,
    present: &BTreeMap<String, bool>,
) -> Gaps<'a> {
    let for_this_role = |name: &String| cx.node.is_control_plane() || !is_for_control_planes(name);
    let names = |part: &Part| -> Vec<String> {
        part.images().iter().map(|image| image.name.clone()).filter(for_this_role).collect()
    };
    let parts = image_parts(cx);
    let bundled: BTreeSet<String> = parts.iter().flat_map(|part| names(part)).collect();
    let unbundled: Vec<String> =
        required.into_iter().filter(for_this_role).filter(|name| !bundled.contains(name)).collect();
    let absent = |name: &String| !present.contains_key(name);
    Gaps {
        import: parts.into_iter().filter(|part| names(part).iter().any(absent)).collect(),
        pull: unbundled.iter().filter(|name| absent(name)).cloned().collect(),
        pin: bundled
            .into_iter()
            .chain(unbundled)
            .filter(|name| present.get(name) != Some(&true))
            .collect(),
    }
}

async fn look<'a>(cx: &'a Context<'_>) -> Outcome<Option<Gaps<'a>>> {
    let (required, present) = tokio::try_join!(required_images(cx), cx.machine.images())?;
    Ok(required.zip(present).map(|(required, present)| gaps(cx, required, &present)))
}

#[async_trait]
impl Step for Images {
    fn title(&self) -> &'static str {
        "loading images"
    }

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let Some(Gaps { import, pull, pin }) = look(cx).await? else {
            return Ok(Inspection::Unknown("load the images that kubeadm names".to_owned()));
        };
        let import = import.iter().map(|part| format!("import {}", part.name));
        let pull = pull.iter().map(|name| format!("pull {name}"));
        let pin = (!pin.is_empty()).then(|| format!("pin {}", pin.join(", ")));
        Ok(Inspection::of(import.chain(pull).chain(pin).map(Change::new)))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let gaps = look(cx).await?.ok_or_else(|| Failure::new("containerd does not answer"))?;
        for part in gaps.import {
            cx.machine.import_images(&archive_path(part), part.gzip, &cx.echo()).await?;
        }
        for name in &gaps.pull {
            cx.machine.pull_image(name, &cx.echo()).await?;
        }
        cx.machine.pin_images(&gaps.pin.iter().map(String::as_str).collect::<Vec<_>>()).await
    }
}
