//! Kernel modules and settings, now and after a reboot.

use crate::framework::prelude::*;

pub(crate) struct Modules;

#[async_trait]
impl Configure for Modules {
    const TITLE: &'static str = "loading kernel modules";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        // A container uses its host's kernel, and preflight has checked what that offers.
        if cx.facts.container {
            return Ok(Desired::nothing());
        }
        let modules = cx.cluster.network.proxy_mode.modules();
        let list = format!("# Managed by kubewright.\n{}\n", modules.join("\n"));
        // A dry run prints the modules that it would load, and nothing for those loaded or built in.
        let loaded =
            Script::new(r#"[ -z "$(modprobe --all --dry-run --verbose "$@" 2>/dev/null)" ]"#)
                .args(&modules);
        Ok(Desired::nothing().file(File::new("/etc/modules-load.d/kubewright.conf", list)).state(
            format!("load {}", modules.join(", ")),
            loaded,
            Script::command(["modprobe", "--all"]).args(&modules),
        ))
    }
}

pub(crate) struct Sysctls;

#[async_trait]
impl Configure for Sysctls {
    const TITLE: &'static str = "setting kernel parameters";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        let mut keys = vec![
            "net.bridge.bridge-nf-call-iptables",
            "net.bridge.bridge-nf-call-ip6tables",
            "net.ipv4.ip_forward",
        ];
        // Lets the admin's own frontends bind the VIP on a balancer that does not hold it.
        keys.extend(cx.is_balancer().then_some("net.ipv4.ip_nonlocal_bind"));
        let lines: String = keys.iter().map(|key| format!("{key} = 1\n")).collect();
        let paths: Vec<String> =
            keys.iter().map(|key| format!("/proc/sys/{}", key.replace('.', "/"))).collect();
        // The last file wins, and /etc/sysctl.conf is read as 99-sysctl.conf.
        let file = File::new(
            "/etc/sysctl.d/99-zz-kubewright.conf",
            format!("# Managed by kubewright.\n{lines}"),
        );
        Ok(Desired::nothing().file(file).state(
            "turn on forwarding and bridge filtering",
            Script::new(r#"for path; do [ "$(cat "$path")" = 1 ]; done"#).args(&paths),
            Script::new(r#"for path; do echo 1 >"$path"; done"#).args(&paths),
        ))
    }
}
