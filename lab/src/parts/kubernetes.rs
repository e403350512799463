//! Real Kubernetes programs from conda-forge or upstream, and Debian packages of them that are laid out like upstream's.

use std::path::PathBuf;

use anyhow::Result;

use super::cache::part;
use super::upstream;
use crate::options::minor_of;
use crate::{Run, files, host};

const PROGRAMS: &str = "coredns kube-apiserver kube-controller-manager kube-proxy kube-scheduler kubeadm kubectl kubelet";
const KUBELET_UNIT: &str = include_str!("../../files/kubelet.service");
const KUBEADM_DROP_IN: &str = include_str!("../../files/10-kubeadm.conf");
const CRICTL: &str = include_str!("../../files/crictl.sh");

pub fn kubernetes_programs(version: &str) -> Result<PathBuf> {
    part(&format!("kubernetes-{version}"), &[&PROGRAMS], |out, scratch| {
        let Some(installer) = ["micromamba", "mamba", "conda"].into_iter().find_map(host::find)
        else {
            return upstream::download(PROGRAMS, version, out, scratch);
        };
        let mut create = command!(
            "{installer} create --yes --quiet --prefix {scratch}/env --override-channels -c conda-forge"
        );
        create
            .args([
                format!("kubernetes-server=={version}"),
                format!("kubernetes-client=={version}"),
            ])
            .arg("coredns");
        create
            .env("CONDA_PKGS_DIRS", scratch.join("downloads"))
            .env("MAMBA_ROOT_PREFIX", scratch.join("mamba"))
            .checked()?;
        PROGRAMS
            .split(' ')
            .try_for_each(|name| files::link(&scratch.join("env/bin").join(name), &out.join(name)))
    })
}

pub fn kubernetes_packages(version: &str) -> Result<PathBuf> {
    let programs = kubernetes_programs(version)?;
    let name = format!("kubernetes-packages-{version}");
    part(
        &name,
        &[&include_str!("kubernetes.rs"), &KUBELET_UNIT, &KUBEADM_DROP_IN, &CRICTL, &programs],
        |out, scratch| {
            for name in ["kubeadm", "kubectl", "kubelet"] {
                files::link(&programs.join(name), &scratch.join(name).join("usr/bin").join(name))?;
            }
            files::write(
                &scratch.join("kubelet/lib/systemd/system/kubelet.service"),
                KUBELET_UNIT,
            )?;
            files::create_dir(&scratch.join("kubelet/etc/kubernetes/manifests"))?;
            files::write(
                &scratch.join("kubeadm/lib/systemd/system/kubelet.service.d/10-kubeadm.conf"),
                KUBEADM_DROP_IN,
            )?;
            files::symlink("/usr/lib/cni", &scratch.join("kubernetes-cni/opt/cni/bin"))?;
            // Later versions of kubeadm talk to the runtime themselves.
            let needs_crictl = minor_of(version) == "1.30";
            if needs_crictl {
                let crictl = scratch.join("cri-tools/usr/bin/crictl");
                files::write(&crictl, CRICTL)?;
                files::set_mode(&crictl, 0o755)?;
            }
            // As upstream, the last two have versions of their own.
            for (name, version, depends) in [
                ("kubeadm", version, if needs_crictl { "cri-tools" } else { "libc6" }),
                ("kubectl", version, "libc6"),
                ("kubelet", version, "conntrack, iptables, kubernetes-cni"),
                ("cri-tools", &format!("{}.0", minor_of(version)), "libc6"),
                ("kubernetes-cni", "1.1.1", "containernetworking-plugins"),
            ] {
                let control = format!(
                    "Package: {name}\nVersion: {version}-1.1\nArchitecture: amd64\nDepends: {depends}\n\
                 Maintainer: kubewright lab <lab@example.invalid>\nDescription: {name} for the kubewright lab\n"
                );
                files::write(&scratch.join(name).join("DEBIAN/control"), control)?;
                run!("dpkg-deb -Zzstd -z3 --build {scratch}/{name} {out}")?;
            }
            Ok(())
        },
    )
}
