//! Steps that declare how a node should be. Comparing, diffing, writing and restarting are done here, once.

use std::time::Duration;

use async_trait::async_trait;
use futures::future::try_join_all;
use kubewright_engine::Inspection;
use kubewright_model::{Change, Risk, failure};
use kubewright_node::{
    Script,
    files::{File, Found, Owned},
    trial::Component,
    units::{Refresh, Unit},
};

use super::{
    context::Context,
    diff::diff_of,
    edits::{edit_in, edits_among, make_way, replacing},
    outcome::Outcome,
    step::Step,
};

#[async_trait]
pub(crate) trait Configure: Send + Sync {
    const TITLE: &'static str;

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired>;

    /// Waits until what was just configured works.
    async fn settle(&self, _cx: &Context<'_>) -> Outcome {
        Ok(())
    }
}

/// Brought about in this order: files, states, service.
#[derive(Default)]
pub(crate) struct Desired {
    /// Files that kubewright may have written once, and now takes back.
    withdrawn: Vec<String>,
    files: Vec<File>,
    states: Vec<State>,
    service: Option<Service>,
    unknown: Option<String>,
}

/// A piece of running state, which `holds` tests and `make` brings about.
struct State {
    summary: String,
    risk: Risk,
    holds: Script,
    make: Script,
}

struct Service {
    unit: &'static str,
    refresh: Refresh,
    /// The files that it reads only at start or reload.
    reads: Vec<String>,
    /// How to tell that it works, if new files that stop it are to be taken back.
    trial: Option<Component>,
}

struct Differences<'a> {
    files: Vec<(&'a File, Change)>,
    /// Right already, but with no checksum that would show a later edit.
    unnoted: Vec<&'a File>,
    states: Vec<&'a State>,
    unit: Unit,
}

impl Desired {
    pub(crate) fn nothing() -> Self {
        Self::default()
    }

    /// For a step that cannot know what it wants until an earlier one has run.
    pub(crate) fn later(summary: &str) -> Self {
        Self::default().once_known(summary)
    }

    /// As `later`, but the files declared are near enough to be checked for edits now.
    pub(crate) fn once_known(self, summary: &str) -> Self {
        Self { unknown: Some(summary.to_owned()), ..self }
    }

    pub(crate) fn file(self, file: File) -> Self {
        self.files([file])
    }

    pub(crate) fn files(mut self, files: impl IntoIterator<Item = File>) -> Self {
        self.files.extend(files);
        self
    }

    pub(crate) fn state(mut self, summary: impl Into<String>, holds: Script, make: Script) -> Self {
        let summary = summary.into();
        self.states.push(State {
            make: make.named(format!("trying to {summary}")),
            summary,
            risk: Risk::Safe,
            holds,
        });
        self
    }

    /// Gives the latest state this risk. Nodes take turns at what is disruptive.
    pub(crate) fn at_risk(mut self, risk: Risk) -> Self {
        self.states.last_mut().into_iter().for_each(|state| state.risk = risk);
        self
    }

    /// A unit that is enabled, and running with the files declared so far. Later files need no restart.
    pub(crate) fn service(self, unit: &'static str, refresh: Refresh) -> Self {
        let reads = self.files.iter().map(|file| file.path.clone()).collect();
        Self { service: Some(Service { unit, refresh, reads, trial: None }), ..self }
    }

    /// On a node in service, the unit gets its old files back unless it is healthy with the new.
    pub(crate) fn on_trial(mut self, component: Component) -> Self {
        self.service.iter_mut().for_each(|service| service.trial = Some(component.clone()));
        self
    }

    pub(crate) fn without(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.withdrawn.extend(paths.into_iter().map(Into::into));
        self
    }

    async fn withdrawals(&self, cx: &Context<'_>) -> Outcome<Vec<Change>> {
        let change = async |path: &String| {
            if !cx.machine.has_written(path).await? {
                return Outcome::Ok(None);
            }
            let removal =
                Change { path: Some(path.clone()), ..Change::new(format!("remove {path}")) };
            Ok(Some(edits_among(cx, &[(path, Owned::Whole)]).await?.pop().unwrap_or(removal)))
        };
        Ok(try_join_all(self.withdrawn.iter().map(change)).await?.into_iter().flatten().collect())
    }

    async fn unmet_states(&self, cx: &Context<'_>) -> Outcome<Vec<&State>> {
        let holding =
            try_join_all(self.states.iter().map(|state| cx.machine.test(state.holds.clone())))
                .await?;
        Ok(self
            .states
            .iter()
            .zip(holding)
            .filter(|(_, holds)| !holds)
            .map(|(state, _)| state)
            .collect())
    }

    async fn compare(&self, cx: &Context<'_>) -> Outcome<Differences<'_>> {
        let found = try_join_all(self.files.iter().map(|file| cx.machine.read_file(&file.path)));
        let unit = async {
            match &self.service {
                Some(service) => cx.machine.unit(service.unit, &service.paths()).await,
                None => Ok(Unit { enabled: true, active: true, current: true }),
            }
        };
        let (found, checksums, states, mut unit) =
            tokio::try_join!(found, cx.machine.checksums(), self.unmet_states(cx), unit)?;
        let differs = |(file, found): &(&File, Option<Found>)| {
            found
                .as_ref()
                .is_none_or(|found| found.content != file.content || found.mode != file.mode)
        };
        let (differing, right): (Vec<_>, Vec<_>) = self.files.iter().zip(found).partition(differs);
        let checksums = &checksums;
        let changes = differing.iter().map(|(file, found)| async move {
            let change = file_change(file, found.as_ref());
            let content = found.as_ref().map_or(&[][..], |found| &found.content);
            Outcome::Ok(match edit_in(cx, checksums, file, content).await? {
                Some(edit) => (*file, Change { diff: change.diff, ..replacing(&file.path, edit) }),
                None => (*file, change),
            })
        });
        let files = try_join_all(changes).await?;
        let is_unnoted = |file: &&File| {
            file.owned != Owned::Nothing
                && !checksums.has(&file.path, file.owned.part_of(&file.content))
        };
        let unnoted = right.into_iter().map(|(file, _)| file).filter(is_unnoted).collect();
        let is_read = |file: &File| {
            self.service.as_ref().is_some_and(|service| service.reads.contains(&file.path))
        };
        unit.current &= !files.iter().any(|(file, _)| is_read(file));
        Ok(Differences { files, unnoted, states, unit })
    }

    pub(crate) async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        if let Some(summary) = self.unknown.as_ref().filter(|_| self.files.is_empty()) {
            return Ok(Inspection::Unknown(summary.clone()));
        }
        let (Differences { files, unnoted, states, unit }, mut changes) =
            tokio::try_join!(self.compare(cx), self.withdrawals(cx))?;
        changes.extend(files.into_iter().map(|(_, change)| change));
        if let Some(summary) = &self.unknown {
            changes.retain(|change| change.edit.is_some());
            return Ok(match changes.is_empty() {
                true => Inspection::Unknown(summary.clone()),
                false => Inspection::of(changes),
            });
        }
        let note = |file: &&File| Change::new(format!("note the checksum of {}", file.path));
        changes.extend(unnoted.iter().map(note));
        changes
            .extend(states.iter().map(|state| Change::new(&state.summary).with_risk(state.risk)));
        if let Some(service) = &self.service {
            changes.extend(service.change(unit, cx.facts.kube.completed));
        }
        Ok(Inspection::of(changes))
    }

    pub(crate) async fn apply(&self, cx: &Context<'_>) -> Outcome {
        if let Some(summary) = &self.unknown {
            return Err(failure!("cannot {summary}: what it needs is missing"));
        }
        let (Differences { files, unnoted, mut states, mut unit }, withdrawals) =
            tokio::try_join!(self.compare(cx), self.withdrawals(cx))?;
        let (mut files, changes): (Vec<&File>, Vec<Change>) = files.into_iter().unzip();
        make_way(cx, &changes).await?;
        make_way(cx, &withdrawals).await?;
        let has_new_files = !files.is_empty();
        if let Some(Service { reads, trial: Some(component), .. }) = &self.service
            && cx.facts.kube.completed
            && unit.active
        {
            let tried =
                Vec::from_iter(files.extract_if(.., |file| reads.contains(&file.path)).cloned());
            if !tried.is_empty() {
                cx.machine.try_change(&tried, std::slice::from_ref(component), &cx.echo()).await?;
                unit.current = true;
            }
        }
        for path in withdrawals.iter().filter_map(|change| change.path.as_deref()) {
            cx.reporter.output(&format!("removing {path}"));
            cx.machine.restore_files(&[path]).await?;
        }
        for file in unnoted {
            cx.machine.note_checksum(&file.path, file.owned.part_of(&file.content)).await?;
        }
        for file in &files {
            cx.reporter.output(&format!("writing {}", file.path));
            cx.machine.write_file(file).await?;
        }
        // A state may be measured against a file that has just changed.
        if has_new_files {
            states = self.unmet_states(cx).await?;
        }
        for state in states {
            cx.reporter.output(&state.summary);
            cx.run(state.make.clone()).await?;
        }
        match &self.service {
            Some(service) => service.apply(cx, unit).await,
            None => Ok(()),
        }
    }
}

impl Service {
    fn paths(&self) -> Vec<&str> {
        self.reads.iter().map(String::as_str).collect()
    }

    fn change(&self, unit: Unit, in_service: bool) -> Option<Change> {
        let verb = match (unit, self.refresh) {
            (Unit { active: false, .. }, _) => "start",
            (Unit { current: false, .. }, Refresh::Restart) => "restart",
            (Unit { current: false, .. }, Refresh::Reload) => "reload",
            (Unit { enabled: false, .. }, _) => "enable",
            _ => return None,
        };
        let risk =
            if in_service && unit.active && !unit.current { Risk::Disruptive } else { Risk::Safe };
        Some(Change::new(format!("{verb} {}", self.unit)).with_risk(risk))
    }

    async fn apply(&self, cx: &Context<'_>, unit: Unit) -> Outcome {
        if !(unit.active && unit.current) {
            let mut serving = None;
            if cx.node.is_control_plane() && cx.facts.kube.completed {
                let api = cx.run_cx.api_on(cx.node)?;
                serving = api.problem().await?.is_none().then_some(api);
            }
            cx.reporter.output(&format!("starting {} with its new settings", self.unit));
            cx.machine.refresh_unit(self.unit, self.refresh, &self.paths(), &cx.echo()).await?;
            if let Some(api) = serving {
                cx.wait("this node's API server", Duration::from_secs(120), || api.problem())
                    .await?;
            }
        }
        if !unit.enabled {
            cx.machine.enable_unit(self.unit, &cx.echo()).await?;
        }
        Ok(())
    }
}

pub(crate) fn file_change(file: &File, found: Option<&Found>) -> Change {
    let path = &file.path;
    let summary = match found {
        None => format!("create {path}"),
        Some(found) if found.content == file.content => {
            format!("set the mode of {path} to {:o}", file.mode)
        }
        Some(_) => format!("change {path}"),
    };
    let diff = diff_of(file, found.map_or(&[], |found| &found.content), &file.content);
    let diff = Some(diff).filter(|diff| !diff.is_empty());
    Change { path: Some(path.clone()), diff, ..Change::new(summary) }
}

#[async_trait]
impl<C: Configure> Step for C {
    const TITLE: &'static str = C::TITLE;

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        self.desired(cx).await?.inspect(cx).await
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        self.desired(cx).await?.apply(cx).await?;
        self.settle(cx).await
    }
}
