//! A node's packages, whichever package manager it has.

mod apt;
mod dnf;
mod manager;

use std::{collections::BTreeMap, time::Duration};

use kubewright_model::{Failure, PackageFormat, Platform, WantedPackage};
pub use manager::{PackageCommand, PackageManager, Simulation, Source, Sources};

use crate::{Machine, OnLine};

pub fn manager_of(platform: &Platform) -> &'static dyn PackageManager {
    match platform.format {
        PackageFormat::Deb => &apt::Apt,
        PackageFormat::Rpm => &dnf::Dnf,
    }
}

#[derive(Clone, Copy)]
pub struct Packages<'a> {
    pub machine: &'a Machine,
    pub manager: &'static dyn PackageManager,
}

impl Packages<'_> {
    /// Versions, by package.
    pub async fn installed(self) -> Result<BTreeMap<String, String>, Failure> {
        let listing = self.machine.read(self.manager.script(PackageCommand::ListInstalled)).await?;
        Ok(self.manager.installed(&listing))
    }

    pub async fn is_indexed(self, sources: Sources) -> Result<bool, Failure> {
        self.machine.test(self.manager.script(PackageCommand::IsIndexed(sources))).await
    }

    /// For a command that prints a list.
    pub async fn list(self, command: PackageCommand<'_>) -> Result<Vec<String>, Failure> {
        let reply = self.machine.ask(&self.manager.script(command)).await?;
        Ok(reply.stdout.lines().map(str::to_owned).collect())
    }

    /// The versions that the sources have of a package, the preferred one first.
    pub async fn versions(self, sources: Sources, name: &str) -> Result<Vec<String>, Failure> {
        let lines = self.list(PackageCommand::ListVersions(sources, &[name])).await?;
        let version = |line: &String| Some(line.strip_prefix(name)?.strip_prefix(' ')?.to_owned());
        Ok(lines.iter().filter_map(version).collect())
    }

    /// For the commands that simulate.
    pub async fn simulate(self, command: PackageCommand<'_>) -> Result<Simulation, Failure> {
        let script = self.manager.script(command);
        let reply = self.machine.ask(&script).await?;
        if reply.succeeded() {
            return Ok(self.manager.simulation(&reply.stdout));
        }
        let output = reply.stdout.lines().chain(reply.stderr.lines()).map(str::to_owned);
        Ok(Simulation::Impossible(script.failure(reply.status, output.collect())))
    }

    /// The files on the node that an installation would read. None if it would be refused.
    pub async fn local_files(
        self,
        sources: Sources,
        wanted: &[WantedPackage],
    ) -> Result<Vec<String>, Failure> {
        let script = self.manager.script(PackageCommand::ListDownloads(sources, wanted));
        Ok(self.manager.local_files(&self.machine.ask(&script).await?.stdout))
    }

    /// For a command that changes the node. Those that can take long outlive a dropped connection.
    pub async fn run(
        self,
        command: PackageCommand<'_>,
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        let script = self.manager.script(command);
        let minutes = match command {
            PackageCommand::Update(_) => 10,
            PackageCommand::Install(..)
            | PackageCommand::Replace(..)
            | PackageCommand::DownloadUpgrade
            | PackageCommand::Upgrade
            | PackageCommand::FinishInterrupted => 60,
            _ => return self.machine.run(script, on_line).await,
        };
        self.machine.run_job(script, Duration::from_secs(60 * minutes), on_line).await
    }
}
