//! The container images that kubelet can see.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use kubewright_model::Failure;

use crate::{Machine, OnLine, Script, net::PROXY_FILE};

/// Where containerd looks for each registry's mirrors and CA.
pub const HOSTS_DIR: &str = "/etc/containerd/certs.d";
const PIN: &str = "io.cri-containerd.pinned=pinned";
const IS_PINNED: &str = r#"labels."io.cri-containerd.pinned"==pinned"#;
const LIMIT: Duration = Duration::from_secs(1800);

/// Images in any other containerd namespace are invisible to kubelet. With no socket, ctr would wait for one.
fn ctr(words: &[&str]) -> Script {
    let text =
        r#"[ -e /run/containerd/containerd.sock ] && ctr --connect-timeout=3s -n k8s.io "$@""#;
    Script::new(text).args(words)
}

/// By name.
pub type Images = BTreeMap<String, Image>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// Of its manifest or index, as `sha256:HEX`.
    pub digest: String,
    pub is_pinned: bool,
}

/// Succeeds if the manifest or index with this digest, or a manifest in that index, has the text.
const MENTIONS: &str = r#"get() { ctr -n k8s.io content get "$1" 2>/dev/null; }
top=$(get "$1")
case $top in *"$2"*) exit 0 ;; *'"manifests"'*) ;; *) exit 1 ;; esac
for digest in $(printf %s "$top" | grep -o 'sha256:[0-9a-f]*'); do
    if get "$digest" | grep -qF "$2"; then exit 0; fi
done
exit 1"#;

/// `checked` is the table of `ctr images check`.
fn whole_images(checked: &str, pinned: &str) -> Images {
    let image = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [name, _, digest, "complete", .., "true"] => {
            let is_pinned = pinned.lines().any(|line| line == name);
            Some((name.to_owned(), Image { digest: digest.to_owned(), is_pinned }))
        }
        _ => None,
    };
    checked.lines().filter_map(image).collect()
}

impl Machine {
    /// The images that are whole and unpacked. None when containerd does not answer.
    pub async fn images(&self) -> Result<Option<Images>, Failure> {
        // Unless it is quiet, a list has containerd read every manifest.
        let (list, check) =
            (ctr(&["images", "list", "--quiet", IS_PINNED]), ctr(&["images", "check"]));
        let (pinned, checked) = tokio::try_join!(self.ask(&list), self.ask(&check))?;
        Ok(pinned.succeeded().then(|| whole_images(&checked.stdout, &pinned.stdout)))
    }

    /// Whether `image` is made of the manifest or configuration with this SHA-256.
    pub async fn image_has(&self, image: &Image, sha256: &str) -> Result<bool, Failure> {
        self.test(Script::new(MENTIONS).args([&image.digest, sha256])).await
    }

    /// The SHA-256 of every manifest and layer that containerd holds. None if it does not answer.
    pub async fn image_blobs(&self) -> Result<BTreeSet<String>, Failure> {
        let listed = self.ask(&ctr(&["content", "list", "--quiet"])).await?.stdout;
        Ok(listed
            .lines()
            .filter_map(|line| line.strip_prefix("sha256:"))
            .map(str::to_owned)
            .collect())
    }

    /// Imports the archive that is made of `index`, files by name, and of `blobs`, paths under `folder`.
    pub async fn import_images(
        &self,
        folder: &str,
        blobs: &BTreeSet<String>,
        index: &[(&str, String)],
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        let script = Script::new(concat!(
            include_str!("packages/query.sh"),
            include_str!("../scripts/import-images.sh")
        ))
        .arg(folder)
        .arg(Vec::from_iter(blobs.iter().cloned()).join(" "))
        .args(index.iter().flat_map(|(name, content)| [*name, content.as_str()]));
        self.run_job(script.named("ctr images import"), LIMIT, on_line).await
    }

    /// `hosts` takes the place of the registry's hosts.toml for this one pull, and may hold a secret.
    pub async fn pull_image(
        &self,
        name: &str,
        hosts: Option<&str>,
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        let script = Script::new(include_str!("../scripts/pull-image.sh")).args([
            name,
            HOSTS_DIR,
            PROXY_FILE,
            hosts.unwrap_or_default(),
        ]);
        self.run_job(script.named(format!("pulling {name}")), LIMIT, on_line).await
    }

    /// Keeps kubelet from collecting them when the disk fills. containerd honours this from 1.6.22 and 1.7.3.
    pub async fn pin_images(&self, pinned: bool, names: &[String]) -> Result<(), Failure> {
        let script = Script::new(
            r#"pin=$1; shift; for name; do ctr -n k8s.io images label "$name" "$pin"; done"#,
        );
        // An empty value removes the label.
        let label = if pinned { PIN } else { PIN.trim_end_matches("pinned") };
        self.run(script.arg(label).args(names).named("ctr images label"), &|_| {}).await
    }
}
