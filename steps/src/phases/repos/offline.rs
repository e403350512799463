//! The bundle's apt repositories. A node gets their indexes, and then only the packages that its apt picks.

use std::collections::{BTreeMap, BTreeSet};

use kubewright_bundle::{Content, Parcel, Part, Stored, place_of};
use kubewright_node::{Script, apt, files::File};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::upload::{keyring_path, parts, prune, send};
use crate::framework::{context::Context, jump_host, outcome::Outcome};

/// Holds a folder for each part, named by its checksum.
const FOLDER: &str = "/var/lib/kubewright/bundle/apt";

fn repositories<'a>(cx: &'a Context<'_>) -> Vec<&'a Part> {
    parts(cx).filter(|part| !part.indexes().is_empty()).collect()
}

fn place(part: &Part, file: &Stored) -> String {
    format!("{}/{}", part.sha256, file.path)
}

/// Those of `files` that the node does not have whole.
fn parcel<'a>(
    part: &Part,
    files: impl Iterator<Item = &'a Stored>,
    present: &BTreeMap<String, u64>,
) -> Parcel {
    let placed = files.map(|file| (place(part, file), file));
    part.parcel(placed.filter(|(path, file)| present.get(path) != Some(&file.size)))
}

pub(super) async fn missing_indexes<'a>(cx: &'a Context<'_>) -> Outcome<Vec<(&'a Part, Parcel)>> {
    let present = cx.machine.sizes(FOLDER).await?;
    let indexes = |part: &'a Part| {
        (part, parcel(part, part.indexes().iter().flat_map(|index| &index.files), &present))
    };
    Ok(repositories(cx).into_iter().map(indexes).filter(|(_, parcel)| !parcel.is_empty()).collect())
}

pub(super) async fn deliver_indexes(cx: &Context<'_>) -> Outcome {
    let wanted: Vec<&str> = repositories(cx).iter().map(|part| part.sha256.as_str()).collect();
    prune(cx, FOLDER, &wanted).await?;
    for (part, parcel) in missing_indexes(cx).await? {
        send(cx, part, parcel, FOLDER).await?;
    }
    Ok(())
}

/// Sends what apt would read from the bundle to install `wanted`, and gives those files' paths.
pub(super) async fn deliver_packages(
    cx: &Context<'_>,
    sources: apt::Sources,
    wanted: &[String],
) -> Outcome<Vec<String>> {
    if repositories(cx).is_empty() {
        return Ok(Vec::new());
    }
    let (uris, present) =
        tokio::try_join!(cx.machine.apt_uris(sources, wanted), cx.machine.sizes(FOLDER))?;
    let picked: BTreeSet<String> = uris.iter().filter_map(|uri| place_of_uri(uri)).collect();
    for part in repositories(cx) {
        let files = part.packages().map(|package| &package.file);
        let parcel =
            parcel(part, files.filter(|file| picked.contains(&place(part, file))), &present);
        send(cx, part, parcel, FOLDER).await?;
    }
    Ok(picked.iter().map(|path| format!("{FOLDER}/{path}")).collect())
}

pub(super) async fn discard(cx: &Context<'_>, paths: Vec<String>) -> Outcome {
    if paths.is_empty() {
        return Ok(());
    }
    cx.run(
        Script::command(["rm", "-f", "--"]).args(paths).named("removing installed packages' files"),
    )
    .await
}

fn place_of_uri(uri: &str) -> Option<String> {
    let path = uri.strip_prefix("file:")?.strip_prefix(FOLDER)?;
    place_of("", &percent_decode_str(path).decode_utf8_lossy())
}

pub(super) fn keyrings(cx: &Context<'_>) -> Outcome<Vec<File>> {
    let keyring = |part: &Part| {
        let Content::Keyring { armored } = part.content else { return None };
        let path = keyring_path(&part.sha256, armored);
        Some(jump_host::read(&part.path).map(|content| File::new(path, content)))
    };
    parts(cx).filter_map(keyring).collect()
}

/// A signed repository is held to the bundle's keyrings. Any other is vouched for by its upload's checksum.
pub(super) fn source_lines(cx: &Context<'_>, keyrings: &[File]) -> String {
    let keyrings: Vec<&str> = keyrings.iter().map(|file| file.path.as_str()).collect();
    let mut lines = String::new();
    for part in repositories(cx) {
        for index in part.indexes() {
            let trust = match index.signed && !keyrings.is_empty() {
                true => format!("signed-by={} check-valid-until=no", keyrings.join(",")),
                false => "trusted=yes".to_owned(),
            };
            let below =
                index.folder.strip_prefix(&index.base).unwrap_or_default().trim_matches('/');
            let suite = if below.is_empty() { ".".to_owned() } else { percent_encoded(below) };
            lines += &format!(
                "deb [{trust}] file:{FOLDER}/{}/{} {suite}/\n",
                part.sha256,
                percent_encoded(&index.base)
            );
        }
    }
    lines
}

fn percent_encoded(path: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');
    utf8_percent_encode(path, ESCAPED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_of_apts_leads_back_to_the_bundles_file() {
        let uri = format!("file:{FOLDER}/ab/my%20repo/./a_1%253a1%2bx.deb");
        assert_eq!(place_of_uri(&uri).as_deref(), Some("ab/my repo/a_1%3a1+x.deb"));
        assert_eq!(place_of_uri("http://mirror.example/a.deb"), None);
    }

    #[test]
    fn a_folders_name_cannot_add_words_or_lines_to_the_source_list() {
        assert_eq!(percent_encoded("my repo/#1\ndeb x"), "my%20repo/%231%0Adeb%20x");
    }
}
