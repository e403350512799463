//! The timers' scripts and units.

use kubewright_model::{RENEW_TIMER, SNAPSHOT_FOLDER, SNAPSHOT_TIMER};

use crate::{
    framework::prelude::*,
    phases::backup::{Manifest, take},
};

const LIBRARY: &str = "/usr/local/lib/kubewright/timers.sh";
const SETTINGS: &str = "/etc/kubewright/snapshot.json";
/// At night, since the API of a lone control plane pauses.
const RENEWAL_TIME: &str = "03:30";

const RUNS: &str = r#"systemctl --quiet is-enabled "$1" && systemctl --quiet is-active "$1" &&
    [ "$(systemctl show --value -p NeedDaemonReload "$1" "${1%.*}.service" | sort -u | tr -d '\n')" = no ]"#;
const START: &str =
    r#"systemctl daemon-reload; systemctl enable --quiet "$1"; systemctl restart "$1""#;
const IS_OFF: &str = r#"! systemctl --quiet is-enabled "$1" && ! systemctl --quiet is-active "$1""#;
const TURN_OFF: &str = r#"systemctl disable --quiet --now "$1" 2>/dev/null || true
systemctl stop "${1%.*}.service" 2>/dev/null || true
systemctl reset-failed "$1" "${1%.*}.service" 2>/dev/null || true"#;

/// The script, the service and the timer.
fn paths_of(name: &str) -> [String; 3] {
    let unit = |kind: &str| format!("/etc/systemd/system/{name}.{kind}");
    [format!("/usr/local/sbin/{name}"), unit("service"), unit("timer")]
}

/// Of every file that the timers have.
pub(super) fn paths() -> Vec<String> {
    let shared = [LIBRARY, SETTINGS].map(str::to_owned);
    [RENEW_TIMER, SNAPSHOT_TIMER].into_iter().flat_map(paths_of).chain(shared).collect()
}

fn on_timer(text: &'static str, name: &str) -> Script {
    Script::new(text).arg(format!("{name}.timer"))
}

/// Also ends a run that is under way.
pub(super) fn turn_off(name: &str) -> Script {
    on_timer(TURN_OFF, name).named(format!("stopping {name}.timer"))
}

/// What the timer cannot read off the node: the part of a backup's manifest that never changes.
fn settings(cluster: &Cluster) -> String {
    let mut manifest = json!(Manifest::of(cluster, &Default::default(), None, Timestamp::MIN));
    let of_the_moment = ["created", "kubernetes", "nodes", "encryptionConfig", "files"];
    if let Some(fields) = manifest.as_object_mut() {
        fields.retain(|name, _| !of_the_moment.contains(&name.as_str()));
    }
    format!("{manifest}\n")
}

pub(super) fn files(cluster: &Cluster, node: &str) -> Outcome<Vec<File>> {
    let library = format!(
        "{}\n# The PKI, and the other small files that the pods' flags name.\nfiles_of_the_control_plane() {{\n{}\n}}\n",
        include_str!("../../../templates/kubewright-timers.sh"),
        take::FILES
    );
    let mut files = vec![File::new(LIBRARY, library), File::new(SETTINGS, settings(cluster))];
    let timers = [
        (
            RENEW_TIMER,
            "Renew the control plane's certificates before they expire",
            include_str!("../../../templates/kubewright-renew.sh"),
            String::new(),
            Some(RENEWAL_TIME),
        ),
        (
            SNAPSHOT_TIMER,
            "Back up etcd and the PKI on this node",
            include_str!("../../../templates/kubewright-snapshot.sh"),
            format!(" {} {node} {}", cluster.name, cluster.snapshots.keep),
            cluster.snapshots.schedule.as_deref(),
        ),
    ];
    for (name, description, text, arguments, calendar) in timers {
        let [script, service, timer] = paths_of(name);
        let command = format!("{script}{arguments}");
        let values = json!({ "name": name, "description": description, "command": command, "calendar": calendar });
        let unit = |path, template| Outcome::Ok(File::new(path, render(template, values.clone())?));
        files.push(File::new(script, text).mode(0o755));
        files.push(unit(service, include_str!("../../../templates/kubewright-timer.service.j2"))?);
        if calendar.is_some() {
            files.push(unit(timer, include_str!("../../../templates/kubewright-timer.timer.j2"))?);
        }
    }
    Ok(files)
}

pub(crate) struct Timers;

#[async_trait]
impl Configure for Timers {
    const TITLE: &'static str = "setting the timers for renewal and snapshots";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        let run = |desired: Desired, name, purpose: &str| {
            let summary = format!("start {name}.timer, which {purpose}");
            desired.state(summary, on_timer(RUNS, name), on_timer(START, name))
        };
        let desired = Desired::nothing().files(files(cx.cluster, &cx.node.name)?);
        let desired = run(desired, RENEW_TIMER, "renews certificates in their last 60 days");
        Ok(match cx.cluster.snapshots.wants(SNAPSHOT_TIMER) {
            true => {
                let purpose =
                    format!("keeps backups, root's and unencrypted, in {SNAPSHOT_FOLDER}");
                run(desired, SNAPSHOT_TIMER, &purpose)
            }
            false => desired.state(
                format!("stop {SNAPSHOT_TIMER}.timer; its snapshots stay"),
                on_timer(IS_OFF, SNAPSHOT_TIMER),
                turn_off(SNAPSHOT_TIMER),
            ),
        })
    }
}

pub(crate) async fn run_now(cx: &Context<'_>, name: &str) -> Outcome {
    let script = Script::new(include_str!("../../../scripts/run-timer.sh")).arg(name).named(name);
    cx.machine.run_job(script, Duration::from_secs(3600), &cx.echo()).await
}
