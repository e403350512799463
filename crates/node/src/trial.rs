//! Changes that a node takes back by itself unless what they restart is healthy.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use kubewright_model::{Failure, ids::finding};

use crate::{Machine, OnLine, Script, files::File};

/// The exit status of a script that has put the old settings back, and seen them work.
pub const ROLLED_BACK: u32 = 3;
/// Twice the script's own patience, with time to spare.
const LIMIT: Duration = Duration::from_secs(900);

const VALIDATE: &str = r#"new=$(mktemp -p /dev/shm)
trap 'rm -f "$new"' EXIT
printf %s "$1" | base64 -d >"$new"
shift
"$@" "$new""#;

/// What is restarted for a change, and must then be healthy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Component {
    /// containerd or the kubelet. It must start a pod of the `pause` image.
    Service { unit: &'static str, pause: String },
    /// Its manifest is among the files. It must answer at the URL of its probe, which the change may move.
    StaticPod { name: &'static str, probe: String, old_probe: String },
}

/// Names the cause of a failure that left everything as it was.
pub fn explain_rollback(failure: Failure) -> Failure {
    if failure.exit_status != Some(ROLLED_BACK) {
        return failure;
    }
    let message = failure.message.split_once("error: ").map_or(&*failure.message, |it| it.1);
    Failure { message: message.to_owned(), ..failure }.caused_by(finding::CHANGE_ROLLED_BACK)
}

impl Machine {
    /// Writes the files and restarts the components, as one job: it comes to its end without the jump host.
    pub async fn try_change(
        &self,
        files: &[File],
        components: &[Component],
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        for file in files.iter().filter(|file| !file.validator.is_empty()) {
            let script = Script::new(VALIDATE).arg(BASE64_STANDARD.encode(&file.content));
            let script =
                script.args(file.validator).named(format!("checking the new {}", file.path));
            let refused = |failure: Failure| failure.caused_by(finding::CHANGE_ROLLED_BACK);
            self.read(script).await.map_err(refused)?;
        }
        let line = |component: &Component| match component {
            Component::Service { unit, pause } => format!("{unit} {pause} {pause}\n"),
            Component::StaticPod { name, probe, old_probe } => {
                format!("{name} {probe} {old_probe}\n")
            }
        };
        let text = concat!(
            include_str!("../scripts/note-checksum.sh"),
            "write_file() (\n",
            include_str!("../scripts/write-file.sh"),
            ")\n",
            include_str!("../scripts/health.sh"),
            include_str!("../scripts/kubelet-settings.sh"),
            include_str!("../scripts/trial.sh")
        );
        let script = Script::new(text).arg(String::from_iter(components.iter().map(line)));
        let script = script.args(files.iter().flat_map(File::as_arguments));
        self.run_job(script.named("changing the settings"), LIMIT, on_line)
            .await
            .map_err(explain_rollback)
    }

    /// Has the program of a running static pod read new flags. Fails with its own words if it refuses one.
    pub async fn check_flags(&self, pod: &str, flags: &[&str]) -> Result<(), Failure> {
        let text = concat!(
            include_str!("../scripts/health.sh"),
            include_str!("../scripts/check-flags.sh")
        );
        let script = Script::new(text).arg(pod).args(flags).named("checking the flags");
        self.read(script).await.map(drop).map_err(explain_rollback)
    }
}
