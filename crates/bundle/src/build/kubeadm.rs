//! Asks the very kubeadm that the bundle holds for its images, since their tags move between patch releases.

use std::{path::Path, process::Stdio};

use tokio::process::Command;

use super::{
    Request,
    apt::Apt,
    closure::{self, Deb},
    error::{Error, Result, cannot},
    fetch::Fetcher,
    system::own_architecture,
};

/// `bundled` is used if this machine can run it; otherwise the same version for this machine is fetched.
pub async fn default_images(
    request: &Request,
    fetcher: &Fetcher<'_>,
    bundled: Option<&Deb>,
) -> Result<Vec<String>> {
    let bundled = bundled.ok_or_else(|| Error("apt chose no kubeadm".into()))?;
    let native;
    let deb = if request.target.architecture == own_architecture() {
        bundled
    } else {
        native = for_this_machine(request, fetcher, &bundled.version).await?;
        &native
    };
    fetcher.download(&deb.url, &deb.file).await?;
    // The temporary folder is often mounted so that nothing in it can run.
    let folder =
        tempfile::tempdir_in(&request.cache).map_err(cannot("write in", &request.cache))?;
    run(Command::new("dpkg-deb").arg("--extract").arg(fetcher.path(&deb.file)).arg(folder.path()))
        .await?;
    let version = format!("v{}", request.kubernetes.version);
    let mut kubeadm = Command::new(folder.path().join("usr/bin/kubeadm"));
    let names =
        run(kubeadm.args(["config", "images", "list", "--kubernetes-version", &version])).await?;
    if !names.contains("/kube-apiserver:") {
        return Err(Error(format!("kubeadm names no API server among its images: {names:.200}")));
    }
    Ok(names.split_whitespace().map(String::from).collect())
}

async fn for_this_machine(request: &Request, fetcher: &Fetcher<'_>, version: &str) -> Result<Deb> {
    let architecture = own_architecture();
    let repositories = [request.kubernetes_repository.clone()];
    let apt = Apt::update(request, fetcher, architecture, &repositories).await?;
    let absent = || {
        Error(format!(
            "the Kubernetes repository has no kubeadm {version} for {architecture}, which this machine must run to list the images"
        ))
    };
    let uris =
        apt.run("apt-get", &["download", "--print-uris", &format!("kubeadm={version}")]).await?;
    closure::describe(&apt, &uris.map_err(|_| absent())?).await?.pop().ok_or_else(absent)
}

async fn run(command: &mut Command) -> Result<String> {
    let program = Path::new(command.as_std().get_program()).to_owned();
    let output = command.stdin(Stdio::null()).output().await.map_err(cannot("run", &program))?;
    if !output.status.success() {
        return Err(cannot("run", &program)(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
