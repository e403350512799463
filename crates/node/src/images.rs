//! The container images that kubelet can see.

use std::{collections::BTreeMap, time::Duration};

use kubewright_model::Failure;

use crate::{Machine, OnLine, Script};

/// Where containerd looks for each registry's mirrors and CA.
pub const HOSTS_DIR: &str = "/etc/containerd/certs.d";
const PIN: &str = "io.cri-containerd.pinned=pinned";
const LIMIT: Duration = Duration::from_secs(1800);

/// Images in any other containerd namespace are invisible to kubelet.
fn ctr(words: &[&str]) -> Script {
    Script::command(["ctr", "--connect-timeout=3s", "-n", "k8s.io", "images"].iter().chain(words))
}

impl Machine {
    /// Whether each whole, unpacked image is pinned, by name. None when containerd does not answer.
    pub async fn images(&self) -> Result<Option<BTreeMap<String, bool>>, Failure> {
        if !self.exists("/run/containerd/containerd.sock").await? {
            return Ok(None);
        }
        let (list, check) = (ctr(&["list"]), ctr(&["check", "--quiet"]));
        let (listed, ready) = tokio::try_join!(self.ask(&list), self.ask(&check))?;
        let image = |line: &str| {
            let name = line.split(' ').next()?;
            ready
                .stdout
                .lines()
                .any(|ready| ready == name)
                .then(|| (name.to_owned(), line.contains(PIN)))
        };
        Ok(listed.succeeded().then(|| listed.stdout.lines().filter_map(image).collect()))
    }

    pub async fn import_images(
        &self,
        archive: &str,
        gzip: bool,
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        let script = match gzip {
            true => Script::new(r#"gzip -dc "$1" | ctr -n k8s.io images import -"#).arg(archive),
            false => ctr(&["import", archive]),
        };
        self.run_job(script.named("ctr images import"), LIMIT, on_line).await
    }

    pub async fn pull_image(&self, name: &str, on_line: OnLine<'_>) -> Result<(), Failure> {
        // ctr redraws its progress ten times a second, even into a file.
        let script = Script::new(
            r#"echo "pulling $2"; ctr -n k8s.io images pull --hosts-dir "$1" "$2" >/dev/null"#,
        );
        self.run_job(
            script.arg(HOSTS_DIR).arg(name).named(format!("pulling {name}")),
            LIMIT,
            on_line,
        )
        .await
    }

    /// Keeps kubelet from collecting them when the disk fills. containerd honours this from 1.6.22 and 1.7.3.
    pub async fn pin_images(&self, names: &[&str]) -> Result<(), Failure> {
        let script = Script::new(
            r#"pin=$1; shift; for name; do ctr -n k8s.io images label "$name" "$pin"; done"#,
        );
        self.run(script.arg(PIN).args(names).named("ctr images label"), &|_| {}).await
    }
}
