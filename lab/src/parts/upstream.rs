//! The Kubernetes programs from their makers, for a machine that has internet and no conda.

use std::path::Path;

use anyhow::{Context, Result};

use crate::files;

const KUBERNETES: &str = "https://dl.k8s.io/release";
const COREDNS: &str = "https://github.com/coredns/coredns/releases/download";
const COREDNS_VERSION: &str = "1.12.0";

pub fn download(programs: &str, version: &str, out: &Path, scratch: &Path) -> Result<()> {
    download_from([KUBERNETES, COREDNS], programs, version, out, scratch).context(
        "Kubernetes comes from conda-forge if micromamba, mamba or conda is on PATH, and otherwise from the internet",
    )
}

fn download_from(
    [kubernetes, coredns]: [&str; 2],
    programs: &str,
    version: &str,
    out: &Path,
    scratch: &Path,
) -> Result<()> {
    for name in programs.split(' ') {
        if name == "coredns" {
            let (url, archive) = (
                format!("{coredns}/v{COREDNS_VERSION}/coredns_{COREDNS_VERSION}_linux_amd64.tgz"),
                scratch.join("coredns.tgz"),
            );
            fetch(&url, &archive, scratch)?;
            run!("tar --extract --no-same-owner --file {archive} --directory {out} coredns")?;
        } else {
            fetch(
                &format!("{kubernetes}/v{version}/bin/linux/amd64/{name}"),
                &out.join(name),
                scratch,
            )?;
        }
        files::set_mode(&out.join(name), 0o755)?;
    }
    Ok(())
}

/// With apt's downloader, which every machine that runs the lab has, against the checksum published beside it.
fn fetch(url: &str, file: &Path, scratch: &Path) -> Result<()> {
    let get = |url: &str, file: &Path, checksum: Option<String>| {
        run!(
            "/usr/lib/apt/apt-helper -o APT::Sandbox::User=root -o Acquire::Retries=3 download-file {url} {file} {checksum...}"
        )
    };
    let sums = scratch.join("checksum");
    files::remove(&sums)?;
    get(&format!("{url}.sha256"), &sums, None)?;
    let text = String::from_utf8(files::read(&sums)?)?;
    let sum = text.split_whitespace().next().with_context(|| format!("{url}.sha256 is empty"))?;
    get(url, file, Some(format!("SHA256:{sum}"))).map(drop)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::path::PathBuf;

    use super::*;
    use crate::parts::cache::sha256;

    fn serve(root: PathBuf) -> Result<String> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}", listener.local_addr()?);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let body =
                    std::fs::read(root.join(&head[0].split(' ').nth(1).unwrap()[1..])).unwrap();
                write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                    body.len()
                )
                .unwrap();
                stream.write_all(&body).unwrap();
            }
        });
        Ok(url)
    }

    #[test]
    fn programs_are_taken_from_upstreams_layout_and_held_to_their_checksums() -> Result<()> {
        let folder = xshell::Shell::new()?.create_temp_dir()?;
        let (site, out, scratch) =
            (folder.path().join("site"), folder.path().join("out"), folder.path());
        let kubeadm = site.join("v1.33.4/bin/linux/amd64/kubeadm");
        let archive = site.join("v1.12.0/coredns_1.12.0_linux_amd64.tgz");
        files::write(&kubeadm, "the real kubeadm")?;
        files::write(&kubeadm.with_extension("sha256"), sha256("the real kubeadm"))?;
        files::write(&site.join("v1.12.0/coredns"), "the real coredns")?;
        run!("tar -czf {archive} -C {site}/v1.12.0 coredns")?;
        files::write(
            &archive.with_extension("tgz.sha256"),
            format!("{}  coredns.tgz\n", sha256(files::read(&archive)?)),
        )?;
        let url = serve(site)?;
        let download = || {
            files::remove(&out)?;
            files::create_dir(&out)?;
            download_from([&url, &url], "coredns kubeadm", "1.33.4", &out, scratch)
        };
        download()?;
        assert_eq!(files::read(&out.join("coredns"))?, b"the real coredns");
        assert_eq!(files::read(&out.join("kubeadm"))?, b"the real kubeadm");

        files::write(&kubeadm, "a forged kubeadm")?;
        assert!(format!("{:#}", download().unwrap_err()).contains("Hash Sum mismatch"));
        Ok(())
    }
}
