//! The package sources that kubewright uses on a node, and their lists.

use kubewright_bundle::{Content, build::kubernetes_repository};
use kubewright_model::RepositoryKey;
use kubewright_node::{
    files::sha256,
    packages::{Source, Sources},
};

use super::{proxy::proxy_file, upload::parts};
use crate::framework::{jump_host, prelude::*};

#[derive(Default)]
struct Setup {
    sources: Vec<Source>,
    keyrings: Vec<File>,
    /// Keys that the node fetches: the URL, and where it goes.
    downloads: Vec<(String, String)>,
}

/// A bundle may hold images alone, and then packages come from online repositories.
pub(super) fn sources(cx: &Context<'_>) -> Sources {
    if cx.run_cx.offered.packages.is_empty() { Sources::WithTheNodes } else { Sources::Ours }
}

fn setup(cx: &Context<'_>) -> Outcome<Setup> {
    if sources(cx) == Sources::Ours { offline(cx) } else { online(cx) }
}

fn online(cx: &Context<'_>) -> Outcome<Setup> {
    let (manager, mut setup) = (cx.packages().manager, Setup::default());
    let extra = cx.cluster.repositories.extra.iter().cloned();
    for repository in [kubernetes_repository(cx.cluster)].into_iter().chain(extra) {
        let keyring = match repository.key_source() {
            Some(RepositoryKey::File(source)) => {
                let content = jump_host::read(&source)?;
                let path = manager.keyring_path(
                    &sha256(&content),
                    content.trim_ascii_start().starts_with(b"-----"),
                );
                setup.keyrings.push(File::new(&path, content));
                Some(path)
            }
            Some(RepositoryKey::Url(url)) => {
                let path = manager.keyring_path(&sha256(url.as_bytes()), !url.ends_with(".gpg"));
                setup.downloads.push((url, path.clone()));
                Some(path)
            }
            None => None,
        };
        setup.sources.push(Source::Remote { repository, keyring });
    }
    Ok(setup)
}

/// A signed repository is held to the bundle's keyrings. Any other is vouched for by its upload's checksum.
fn offline(cx: &Context<'_>) -> Outcome<Setup> {
    let (manager, mut setup) = (cx.packages().manager, Setup::default());
    for part in parts(cx) {
        if let Content::Keyring { armored } = part.content {
            setup.keyrings.push(File::new(
                manager.keyring_path(&part.sha256, armored),
                jump_host::read(&part.path)?,
            ));
        }
    }
    for part in parts(cx) {
        setup.sources.extend(part.indexes().iter().map(|index| {
            Source::Local {
                base: format!("{}/{}/{}", manager.bundle_folder(), part.sha256, index.base),
                index: index
                    .folder
                    .strip_prefix(&index.base)
                    .unwrap_or_default()
                    .trim_matches('/')
                    .to_owned(),
                keyrings: setup
                    .keyrings
                    .iter()
                    .filter(|_| index.signed)
                    .map(|file| file.path.clone())
                    .collect(),
            }
        }));
    }
    Ok(setup)
}

pub(super) async fn desired(cx: &Context<'_>) -> Outcome<Desired> {
    let Setup { sources, keyrings, .. } = setup(cx)?;
    let list = cx.packages().manager.source_list(&sources);
    Ok(Desired::nothing().files(proxy_file(cx).await?).files(keyrings).file(list))
}

/// Fetches the keys and the package lists anew.
pub(super) async fn refresh(cx: &Context<'_>) -> Outcome {
    for (url, path) in &setup(cx)?.downloads {
        cx.packages().run(PackageCommand::FetchKey { url, path }, &cx.echo()).await?;
    }
    cx.packages().run(PackageCommand::Update(sources(cx)), &cx.echo()).await
}
