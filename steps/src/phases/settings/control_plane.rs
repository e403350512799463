//! One control plane's share of the ClusterConfiguration: its static pods, their files and its certificate.

use super::{
    certificate::NewNames,
    documents::{self, CLUSTER},
    merge::{converged, rebased},
    pods::{self, API_SERVER, Manifest},
    record,
    wish::Settings,
};
use crate::{
    framework::{edits::make_way, prelude::*},
    phases::{
        kubeadm::{
            flags,
            static_pods::{self, PODS, manifest_path},
        },
        security::{audit, keys},
    },
};

pub(crate) struct ControlPlane;

#[derive(Default)]
struct Work {
    changes: Vec<Change>,
    /// Each as it is, and as it should be.
    pods: Vec<(Manifest, Manifest)>,
    files: Vec<File>,
    names: Option<NewNames>,
}

/// A pod's part of a ClusterConfiguration.
fn part_of<'a>(settings: &'a Value, pod: &str) -> &'a Value {
    let places = PODS.iter().filter(|(name, _)| *name == pod).flat_map(|(_, place)| *place);
    places.fold(settings, |part, key| &part[key])
}

/// The manifests with the step from `last` to the wish, which kubeadm is asked to spell out.
async fn revised(
    cx: &Context<'_>,
    settings: &Settings,
    last: &Value,
    found: &[Manifest],
) -> Outcome<Vec<Manifest>> {
    let (wish, mut revised) = (&settings.wish.cluster, found.to_vec());
    if last != wish {
        let new = settings.revision(cx, CLUSTER).await?.wanted;
        // Without the wish, so that what is stored already but has never reached this node counts as a change too.
        let old = converged(
            &converged(&new, wish, &Value::Null, &CLUSTER.defaults(cx)?),
            &Value::Null,
            last,
            &Value::Null,
        );
        let [old, new] = [old, new].map(|config| documents::for_kubeadm(&config));
        let (old, new) =
            tokio::try_join!(static_pods::rendered(cx, &old), static_pods::rendered(cx, &new))?;
        for ((name, _), (old, new)) in
            PODS.into_iter().zip(old.iter().zip(&new)).filter(|(_, (old, new))| old != new)
        {
            let path = manifest_path(name);
            let manifest = revised.iter_mut().find(|it| it.name == name);
            let manifest = manifest.ok_or_else(|| failure!("{path} is missing or unreadable"))?;
            manifest.pod = rebased(
                &manifest.pod,
                &documents::parse(old, &path)?,
                &documents::parse(new, &path)?,
            );
        }
    }
    // Whatever has happened to the manifest since, the file's flags hold.
    for manifest in &mut revised {
        let wanted = flags::pairs(&part_of(wish, manifest.name)["extraArgs"]).unwrap_or_default();
        let wanted =
            Vec::from_iter(wanted.iter().map(|(name, value)| json!(format!("--{name}={value}"))));
        if wanted.iter().any(|flag| !static_pods::items(manifest.command()).contains(flag)) {
            let command = rebased(manifest.command(), &json!([]), &wanted.into());
            manifest.pod["spec"]["containers"][0]["command"] = command;
        }
    }
    Ok(revised)
}

async fn work(cx: &Context<'_>) -> Outcome<Work> {
    if !cx.has_joined().await? {
        return Ok(Work::default());
    }
    let (settings, noted, found) = tokio::try_join!(
        Settings::of(cx),
        record::read::<Value>(cx.machine, record::CONTROL_PLANE),
        pods::manifests(cx.machine)
    )?;
    let (wish, protections) = (&settings.wish.cluster, settings.wish.protections);
    let last = noted.as_ref().unwrap_or(&settings.last.cluster);
    let (revised, names) =
        tokio::try_join!(revised(cx, &settings, last, &found), NewNames::of(cx, last, wish))?;
    let mut work = Work {
        changes: Vec::from_iter(names.as_ref().map(NewNames::change)),
        names,
        ..Work::default()
    };
    // What the API server reads as it starts.
    let mut read = Vec::new();
    if protections.audit {
        let policy = audit::policy(cx.cluster)?;
        if let Inspection::Change(changes) =
            Desired::nothing().file(policy.clone()).inspect(cx).await?
        {
            let is_new = changes.iter().any(|change| change.diff.is_some());
            work.changes.extend(changes);
            if is_new { &mut read } else { &mut work.files }.push(policy);
        }
    }
    if protections.encryption && !cx.machine.exists(keys::PATH).await? {
        work.changes.push(Change::new(format!("create {}", keys::PATH)));
        read.push(keys::Keys::for_a_server_without(cx).await?.file()?);
    }
    for (old, mut new) in found.into_iter().zip(revised) {
        work.changes.extend(documents::change(&manifest_path(old.name), &old.pod, &new.pod)?);
        if old.name == API_SERVER && !read.is_empty() {
            new = new.reading(&read);
        }
        work.pods.extend((old != new).then_some((old, new)));
    }
    work.files.extend(read);
    if !work.pods.is_empty() {
        work.changes.push(pods::restart_change(
            cx,
            &Vec::from_iter(work.pods.iter().map(|(old, _)| old.name)),
        ));
    }
    if noted.as_ref() != Some(wish) {
        work.files.push(record::file(record::CONTROL_PLANE, wish));
        work.changes.extend(
            work.changes.is_empty().then(|| Change::new("note which settings are the file's")),
        );
    }
    Ok(work)
}

#[async_trait]
impl Step for ControlPlane {
    const TITLE: &'static str = "changing the control plane's settings";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        Ok(Inspection::of(work(cx).await?.changes))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let Work { changes, pods, mut files, names } = work(cx).await?;
        make_way(cx, &changes).await?;
        if let Some(names) = &names {
            let config = Settings::of(cx).await?.revision(cx, CLUSTER).await?.wanted;
            files.extend(names.issue(cx, &config).await?);
        }
        pods::restart(cx, &pods, files).await?;
        match names {
            Some(names) => names.await_served(cx).await,
            None => Ok(()),
        }
    }
}
