//! Reads where a node's data is, and moves it.

use std::time::Duration;

use kubewright_model::{DataMount, DataMove, DataPlacement, Failure};

use crate::{Machine, OnLine, Script};

/// Enough to copy a few terabytes.
const LIMIT: Duration = Duration::from_secs(12 * 3600);

/// Each is safe to cut short anywhere, even by a power cut.
#[derive(Clone, Copy)]
pub enum DataCommand<'a> {
    /// Mounts what is not mounted, and starts the services.
    Mount,
    /// Stops every pod, copies the data, and starts the services on the copies. The old data stays.
    Move(&'a [DataMove]),
    /// Deletes the old data, or what a move had copied before it was cut short.
    Keep,
    /// Goes back to the old data, and deletes the copies.
    Undo,
}

impl DataCommand<'_> {
    pub fn script(self) -> Script {
        let script = Script::new(concat!(
            include_str!("data-dir-state.sh"),
            include_str!("../../scripts/stop-pods.sh"),
            include_str!("move-data.sh")
        ));
        match self {
            Self::Mount => script.arg("mount").named("mounting the data folders"),
            Self::Move(moves) => {
                let pairs = moves.iter().map(|it| format!("{}={}", it.kind, it.to));
                script.arg("move").args(pairs).named("moving the data")
            }
            Self::Keep => script.arg("keep").named("deleting the spare copy"),
            Self::Undo => script.arg("undo").named("going back to the old data"),
        }
    }
}

/// Reads the lines of `data_dir_facts`, among any others.
pub(crate) fn parse(report: &str) -> DataPlacement {
    let mut placement = DataPlacement::default();
    let mut read = |line: &str| {
        match Vec::from_iter(line.strip_prefix("data-")?.split(' '))[..] {
            ["foreign", kind] => placement.foreign.push(kind.parse().ok()?),
            ["move", kind, from, to] => {
                let kind = kind.parse().ok()?;
                placement.moves.push(DataMove { kind, from: from.into(), to: to.into() });
            }
            ["mount", kind, folder, disk, state, listed, ref room @ ..] => {
                let size = |at: usize| room.get(at).and_then(|it| it.parse().ok()).unwrap_or(0);
                let mount = DataMount {
                    folder: folder.into(),
                    disk: disk.into(),
                    state: state.parse().ok()?,
                    is_listed: listed == "true",
                    free_mb: size(0),
                    total_mb: size(1),
                };
                placement.mounts.insert(kind.parse().ok()?, mount);
            }
            _ => {}
        }
        Some(())
    };
    report.lines().for_each(|line| _ = read(line));
    placement
}

impl Machine {
    pub async fn data_placement(&self) -> Result<DataPlacement, Failure> {
        let script = Script::new(concat!(include_str!("data-dir-state.sh"), "data_dir_facts"));
        Ok(parse(&self.read(script.named("reading the data folders")).await?))
    }

    pub async fn change_data(
        &self,
        command: DataCommand<'_>,
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        self.run_job(command.script(), LIMIT, on_line).await
    }
}

#[cfg(test)]
mod tests;
