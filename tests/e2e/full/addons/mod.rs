//! Add-ons: charts and manifests across an air gap, and the presets.

mod first_app;
mod offline;
mod presets;
mod upstream;

use anyhow::Result;
use kubewright_lab::{harness::Scenario, helm};

/// Saves the lab's cluster file with these further lines.
fn save(lab: &Scenario, lines: &str) -> Result<()> {
    let mut file = lab.cluster_file();
    file.rest.push(lines.into());
    lab.save(&file)
}

fn fetch_helm(lab: &Scenario) -> Result<()> {
    lab.write("request.yaml", &lab.kubewright(&["bundle", "request", "--accept-new-host-keys"])?)?;
    let _servers = lab.serve_sources()?;
    let mirror = format!("--registry-mirror=lab.invalid=http://{}", kubewright_lab::REGISTRY);
    let helm = format!("--helm={}", helm()?.display());
    lab.kubewright(&["bundle", "build", "--request=request.yaml", &mirror, &helm]).map(drop)
}

/// Goes on after a failed check, since each has its own start, and fails with them all.
fn all_of(lab: &Scenario, checks: &[fn(&Scenario) -> Result<()>]) -> Result<()> {
    let failed = checks.iter().filter_map(|check| check(lab).err());
    let errors = Vec::from_iter(
        failed.map(|error| format!("{error:#}")).inspect(|it| eprintln!("FAILED: {it}")),
    );
    anyhow::ensure!(errors.is_empty(), "{} check(s) failed, as shown above", errors.len());
    Ok(())
}
