//! The bundle's apt repositories, each unpacked in a folder named by its checksum.

use kubewright_bundle::{Content, Part};
use kubewright_node::{Script, files::File};

use super::{parts, prune, upload};
use crate::{context::Context, jump_host, step::Outcome};

const FOLDER: &str = "/var/lib/kubewright/bundle/apt";

/// The folder gets its name only once it is whole.
const UNPACK: &str = r#"rm -rf "$1.part"; mkdir "$1.part"
tar -xf "$1.tar" -C "$1.part" --no-same-owner --no-same-permissions
chmod -R a+rX "$1.part"; rm "$1.tar"; mv "$1.part" "$1""#;

fn repositories<'a>(cx: &'a Context<'_>) -> Vec<&'a Part> {
    parts(cx).filter(|part| matches!(part.content, Content::Apt { .. })).collect()
}

pub(super) async fn missing<'a>(cx: &'a Context<'_>) -> Outcome<Vec<&'a Part>> {
    let present = cx.machine.list(FOLDER).await?;
    Ok(repositories(cx).into_iter().filter(|part| !present.contains(&part.sha256)).collect())
}

pub(super) async fn deliver(cx: &Context<'_>) -> Outcome {
    let wanted: Vec<&str> = repositories(cx).iter().map(|part| part.sha256.as_str()).collect();
    prune(cx, FOLDER, &wanted).await?;
    for part in missing(cx).await? {
        let folder = format!("{FOLDER}/{}", part.sha256);
        upload(cx, part, &format!("{folder}.tar")).await?;
        cx.run(Script::new(UNPACK).arg(folder).named(format!("unpacking {}", part.name))).await?;
    }
    Ok(())
}

pub(super) fn keyrings(cx: &Context<'_>) -> Outcome<Vec<File>> {
    let keyring = |part: &Part| {
        let Content::Keyring { armored } = part.content else { return None };
        let path = format!(
            "/etc/apt/keyrings/kubewright-{:.12}.{}",
            part.sha256,
            if armored { "asc" } else { "gpg" }
        );
        Some(jump_host::read(&part.path).map(|content| File::new(path, content)))
    };
    parts(cx).filter_map(keyring).collect()
}

/// A signed repository is held to the bundle's keyrings. Any other is vouched for by its upload's checksum.
pub(super) fn source_lines(cx: &Context<'_>, keyrings: &[File]) -> String {
    let keyrings: Vec<&str> = keyrings.iter().map(|file| file.path.as_str()).collect();
    let mut lines = String::new();
    for part in repositories(cx) {
        let Content::Apt { indexes } = &part.content else { continue };
        for index in indexes {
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
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folders_name_cannot_add_words_or_lines_to_the_source_list() {
        assert_eq!(percent_encoded("my repo/#1\ndeb x"), "my%20repo/%231%0Adeb%20x");
    }
}
