//! containerd's settings, in the format of the installed version.

use kubewright_model::{Version, containerd::Settings};
use kubewright_node::{images::HOSTS_DIR, net::PROXY_FILE, trial::Component};

use super::{
    CRI_SOCKET,
    registries::{logins, registry_files, stale_files},
};
use crate::{
    framework::{edits::containerd::CONTAINERD_CONFIG, prelude::*},
    phases::{
        kubeadm::required_images,
        repos::{proxy_file, runtime_among, version_of},
    },
};

const PROXY_DROP_IN: &str = "/etc/systemd/system/containerd.service.d/kubewright-proxy.conf";
/// Named so that the admin's own drop-ins come later, and win.
const LIMIT_DROP_IN: &str = "/etc/systemd/system/containerd.service.d/10-kubewright-limit.conf";
/// Pods inherit this. Packages leave it at 1024, or at infinity, which on Debian 13 is a billion: programs that
/// size a table by it then run out of memory.
const OPEN_FILES: &str = "LimitNOFILE=1048576";

const OLDER_PLUGIN: &str = "io.containerd.grpc.v1.cri";

pub(crate) struct Containerd;

fn config(
    version: Version,
    pause: &str,
    can_raise_limits: bool,
    systemd: bool,
    logins: &[Value],
) -> Outcome<String> {
    let values = json!({
        "major": version.major,
        "has_bin_dirs": version >= Version::new(2, 1, 0),
        "pause": pause,
        "restrict_oom": !can_raise_limits,
        "systemd_cgroups": systemd,
        "logins": logins,
        "hosts_dir": HOSTS_DIR,
    });
    render(include_str!("../../../templates/containerd.toml.j2"), values)
}

/// The version whose format to write. containerd 2 still reads the older, which the admin's settings may be in.
fn format_for(installed: Version, own: &Settings) -> Outcome<Version> {
    let is_newer = ["runtime", "images"].map(|part| format!("io.containerd.cri.v1.{part}"));
    let is_newer = is_newer.iter().any(|plugin| own.has_plugin(plugin));
    if is_newer && installed.major < 2 {
        return Err(failure!(
            "containerd.config names plugins of containerd 2, which containerd {installed} would ignore; \
             use \"{OLDER_PLUGIN}\""
        ));
    }
    Ok(if own.has_plugin(OLDER_PLUGIN) && !is_newer { Version::new(1, 7, 0) } else { installed })
}

fn config_file(cx: &Context<'_>, installed: Version, pause: &str) -> Outcome<File> {
    let systemd = cx.run_cx.survey.uses_systemd_cgroups(cx.cluster, &cx.node.name);
    let (logins, own) = (logins(cx.cluster)?, cx.cluster.containerd_of(cx.node));
    let version = format_for(installed, &own)?;
    let mut text = config(version, pause, cx.facts.can_raise_limits, systemd, &logins)?;
    if !own.is_empty() {
        let merged = text.parse::<Settings>().map_err(Failure::new)?.merged(&own);
        text = format!("# Managed by kubewright.\n{merged}");
    }
    // The admin's own settings may hold a login too.
    let mode = if logins.is_empty() && own.is_empty() { 0o644 } else { 0o600 };
    let validator = &["sh", "-c", r#"containerd --config "$0" config dump >/dev/null"#];
    Ok(File::new(CONTAINERD_CONFIG, text).mode(mode).validated_by(validator))
}

fn drop_in(desired: Desired, path: &str, setting: &str, summary: &str) -> Desired {
    // systemd does not notice a drop-in in a new folder, and does not say that it needs a reload.
    let is_loaded =
        Script::new(r#"systemctl show --value -p DropInPaths containerd | grep -qF "$1""#);
    desired
        .file(File::new(path, format!("# Managed by kubewright.\n[Service]\n{setting}\n")))
        .state(
            format!("have systemd read containerd's {summary}"),
            is_loaded.arg(path),
            Script::command(["systemctl", "daemon-reload"]),
        )
}

async fn unit_settings(cx: &Context<'_>) -> Outcome<Desired> {
    let mut desired = Desired::nothing();
    if let Some(variables) = proxy_file(cx).await? {
        let setting = format!("EnvironmentFile=-{PROXY_FILE}");
        desired = drop_in(desired.file(variables), PROXY_DROP_IN, &setting, "proxy settings");
    }
    if cx.facts.can_raise_limits && !cx.facts.container {
        desired = drop_in(desired, LIMIT_DROP_IN, OPEN_FILES, "open-file limit");
    }
    Ok(desired)
}

#[async_trait]
impl Configure for Containerd {
    const TITLE: &'static str = "configuring containerd";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        let registries = registry_files(cx.cluster)?;
        let (packages, images, stale) = tokio::try_join!(
            cx.packages().installed(),
            required_images(cx),
            stale_files(cx, &registries)
        )?;
        let version = version_of(runtime_among(cx, &packages), &packages);
        let later = "configure containerd for the version that gets installed";
        let Some(version) = version else { return Ok(Desired::later(later)) };
        // Before an upgrade, an edit must show while nothing has been disturbed yet.
        let Some(images) = images else {
            return Ok(Desired::nothing().file(config_file(cx, version, "")?).once_known(later));
        };
        let pause = images.iter().find(|image| image.contains("/pause:"));
        let pause = pause.ok_or_else(|| Failure::new("kubeadm names no pause image"))?;
        let crictl = format!(
            "# Managed by kubewright.\nruntime-endpoint: {CRI_SOCKET}\nimage-endpoint: {CRI_SOCKET}\ntimeout: 10\n"
        );
        Ok(unit_settings(cx)
            .await?
            .file(config_file(cx, version, pause)?)
            .service("containerd", Refresh::Restart)
            .on_trial(Component::Service { unit: "containerd", pause: pause.clone() })
            .file(File::new("/etc/crictl.yaml", crictl))
            .files(registries)
            .without(stale))
    }

    async fn settle(&self, cx: &Context<'_>) -> Outcome {
        let silent = || async {
            Ok(cx.machine.images().await?.is_none().then(|| "it does not answer".to_owned()))
        };
        cx.wait("containerd", Duration::from_secs(90), silent).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plugins(version: Version) -> toml::Value {
        toml::from_str::<toml::Table>(
            &config(
                version,
                "r.example/pause:3.10",
                false,
                true,
                &[json!({ "host": "r.example:5000", "auth": "YTpi" })],
            )
            .unwrap(),
        )
        .unwrap()["plugins"]
            .clone()
    }

    #[test]
    fn version_1_keeps_everything_under_one_plugin() {
        let cri = &plugins(Version::new(1, 7, 24))["io.containerd.grpc.v1.cri"];
        assert_eq!(cri["sandbox_image"].as_str(), Some("r.example/pause:3.10"));
        assert_eq!(
            cri["registry"]["configs"]["r.example:5000"]["auth"]["auth"].as_str(),
            Some("YTpi")
        );
        assert_eq!(cri["restrict_oom_score_adj"].as_bool(), Some(true));
        assert_eq!(
            cri["containerd"]["runtimes"]["runc"]["options"]["SystemdCgroup"].as_bool(),
            Some(true)
        );
    }

    #[test]
    fn the_admins_settings_are_never_in_a_format_that_would_be_ignored() {
        let own = |plugin: &str| format!("[plugins.'{plugin}']\na = 1").parse().unwrap();
        let (one, two) = (Version::new(1, 6, 20), Version::new(2, 1, 3));
        assert_eq!(format_for(two, &own(OLDER_PLUGIN)).unwrap().major, 1);
        assert_eq!(format_for(two, &own("io.containerd.cri.v1.runtime")), Ok(two));
        assert!(format_for(one, &own("io.containerd.cri.v1.runtime")).is_err());
    }

    #[test]
    fn version_2_splits_it_and_2_1_lists_its_cni_folders() {
        for (minor, key) in [(0, "bin_dir"), (1, "bin_dirs")] {
            let plugins = plugins(Version::new(2, minor, 3));
            let (images, runtime) =
                (&plugins["io.containerd.cri.v1.images"], &plugins["io.containerd.cri.v1.runtime"]);
            assert_eq!(images["pinned_images"]["sandbox"].as_str(), Some("r.example/pause:3.10"));
            assert_eq!(
                runtime["containerd"]["runtimes"]["runc"]["options"]["SystemdCgroup"].as_bool(),
                Some(true)
            );
            assert_eq!(
                runtime["cni"].as_table().unwrap().keys().collect::<Vec<_>>(),
                [key, "conf_dir"]
            );
        }
    }
}
