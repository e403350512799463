//! The node's own apt sources. kubewright keeps sources of its own, so what is wrong here only warns.

use std::collections::BTreeSet;

use kubewright_model::{Action, AptKey, Probe, Risk, is_unprotected};

use crate::{
    causes::*,
    context::{Machine, RuleContext, tagged},
    explain::quote,
    report::{Report, remedy},
};

fn sources(text: &str) -> impl Iterator<Item = (&str, &str)> {
    tagged(text, "source").filter_map(|line| line.rsplit_once(' '))
}

fn is_disc(uri: &str) -> bool {
    uri.starts_with("cdrom:") || (uri.starts_with("file:") && uri.contains("/cdrom"))
}

fn warning(machine: &Machine, cause: &'static Cause, lines: Vec<String>) -> Option<Report> {
    let report = Report::of(cause).on(machine.name).error_if(false);
    (!lines.is_empty()).then(|| report.quoting(lines.iter().map(|line| quote(line))))
}

pub fn broken(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let text = cx.observe(machine, Probe::AptSources)?;
    let kinds = [
        (OFFLINE_REPO_INDEX_MISSING, "no-index", "no index at"),
        (APT_KEY_MISSING, "no-key", "signed-by names a missing or empty file:"),
        (APT_KEY_EXPIRED, "expired-key", "every key has expired in"),
        (APT_RELEASE_EXPIRED, "expired-release", "past its Valid-Until:"),
    ];
    let reports = kinds.into_iter().filter_map(|(cause, tag, what)| {
        let places = tagged(text, tag).filter(|place| !is_disc(place));
        let report = warning(machine, cause, places.map(|p| format!("{what} {p}")).collect())?;
        Some(if tag.starts_with("expired") { report.after(&[CLOCK_SKEW]) } else { report })
    });
    Some(discs(machine, text).into_iter().chain(reports).collect())
}

fn discs(machine: &Machine, text: &str) -> Option<Report> {
    let files: BTreeSet<&str> =
        sources(text).filter(|(_, uri)| is_disc(uri)).map(|(file, _)| file).collect();
    let lines = files.iter().map(|file| format!("{file} lists a disc")).collect();
    let start = remedy("disable-disc", Risk::Safe, "Comment the disc out");
    let disable = files.iter().fold(start, |remedy, file| {
        remedy
            .doing(machine.name, Action::KeepCopy { path: (*file).to_owned() })
            .doing(machine.name, Action::DisableDiscSources { path: (*file).to_owned() })
    });
    let are_lists = files.iter().all(|file| file.ends_with(".list"));
    Some(
        warning(machine, APT_CDROM_SOURCE, lines)?
            .offering(disable.into_iter().filter(|_| are_lists)),
    )
}

pub fn unreachable(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    // With a bundle the node is expected to reach nothing.
    cx.cluster().is_none_or(|cluster| cluster.bundles.is_empty()).then_some(())?;
    let text = cx.observe(machine, Probe::AptSources)?;
    text.lines().all(|line| line != "proxy").then_some(())?;
    let lines = sources(text).filter_map(|(file, uri)| {
        let (scheme, rest) = uri.split_once("://")?;
        let usual = [("http", "80"), ("https", "443")].into_iter().find(|(s, _)| *s == scheme)?.1;
        let server = rest.split('/').next()?;
        let (host, port) = server.split_once(':').unwrap_or((server, usual));
        let probe = Probe::Connect { host: host.to_owned(), port: port.parse().ok()? };
        let answer = cx.observe(machine, probe)?.trim();
        (answer != "open").then(|| format!("{uri} in {file}: {answer}"))
    });
    warning(machine, ONLINE_REPO_IN_AIRGAP, lines.collect())
}

/// Whoever can alter the packages on the way could alter a key that comes the same way.
pub fn unprotected_keys(cx: &RuleContext) -> Option<Vec<Report>> {
    let repositories = &cx.cluster()?.repositories;
    cx.input.bundle.is_none_or(|bundle| bundle.packages.is_empty()).then_some(())?;
    let all = repositories.kubernetes.iter().chain(&repositories.extra);
    let urls = all.filter_map(|repository| match repository.key_source()? {
        AptKey::Url(url) if is_unprotected(&url) => Some(quote(&url)),
        _ => None,
    });
    let urls: Vec<String> = urls.collect();
    (!urls.is_empty()).then(|| vec![Report::of(APT_KEY_OVER_HTTP).quoting(urls)])
}
