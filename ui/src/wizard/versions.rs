//! The versions page's answers, held against what the bundle contains.

use std::path::PathBuf;

use kubewright_config::Draft;
use kubewright_model::{BundleSummary, Command, Severity};

use super::{fields::Remark, pages::Gate, sheet::Sheet};
use crate::{
    context::Context,
    files::{DEFAULT_BUNDLE, resolve},
    language::tr,
    widgets::text::{bytes, some_of},
};

/// Proposed until a bundle says otherwise.
const TESTED_VERSION: &str = "1.33.4";

pub struct BundleReading {
    paths: Vec<PathBuf>,
    /// As they were typed.
    typed: Vec<String>,
    result: Option<Result<BundleSummary, String>>,
}

/// The answers that a new cluster starts with.
pub fn proposal(has_default_bundle: bool) -> Draft {
    let mut draft = Draft { name: "kubernetes".to_owned(), ..Draft::default() };
    draft.kubernetes.version = TESTED_VERSION.to_owned();
    draft.bundle.extend(has_default_bundle.then(|| DEFAULT_BUNDLE.to_owned()));
    draft
}

fn reading(sheet: &Sheet) -> Option<&BundleReading> {
    sheet.bundle.as_ref().filter(|reading| reading.typed == sheet.draft.bundle)
}

fn summary(sheet: &Sheet) -> Option<&BundleSummary> {
    reading(sheet)?.result.as_ref()?.as_ref().ok()
}

pub fn is_reading(sheet: &Sheet) -> bool {
    reading(sheet).is_some_and(|reading| reading.result.is_none())
}

/// A bundle that could not be read counts as unread, since it may have been mended since.
pub fn is_unread(sheet: &Sheet) -> bool {
    !sheet.draft.bundle.is_empty() && summary(sheet).is_none() && !is_reading(sheet)
}

pub fn read_bundle(sheet: &mut Sheet, cx: &mut Context) {
    if is_unread(sheet) {
        let typed = sheet.draft.bundle.clone();
        let paths: Vec<_> = typed.iter().map(|path| resolve(&cx.base(), path)).collect();
        cx.send(Command::ReadBundle { paths: paths.clone() });
        sheet.bundle = Some(BundleReading { paths, typed, result: None });
    }
}

pub fn on_bundle(
    sheet: &mut Sheet,
    paths: &[PathBuf],
    summary: Option<&BundleSummary>,
    error: Option<&str>,
    cx: &mut Context,
) {
    let Some(reading) = sheet.bundle.as_mut().filter(|reading| reading.paths == paths) else {
        return;
    };
    reading.result = Some(summary.cloned().ok_or_else(|| error.unwrap_or_default().to_owned()));
    let offered = offered(sheet);
    // The version of a saved or running cluster is not ours to change.
    let settled =
        sheet.original.is_some() || sheet.probes.all_facts().any(|facts| facts.kube.is_touched());
    let version = &mut sheet.draft.kubernetes.version;
    if let Some(newest) = offered.first()
        && (version.is_empty() || (!settled && !offered.contains(version)))
    {
        version.clone_from(newest);
        sheet.revise(cx);
    }
}

/// The Kubernetes versions in the bundle, newest first.
pub fn offered(sheet: &Sheet) -> Vec<String> {
    summary(sheet)
        .into_iter()
        .flat_map(BundleSummary::kubernetes_versions)
        .map(String::from)
        .collect()
}

pub fn bundle_remark(sheet: &Sheet, cx: &Context) -> Option<Remark> {
    let more = sheet.draft.bundle.len().checked_sub(1)?;
    Some(match reading(sheet).map(|reading| &reading.result) {
        None => Remark::Said(Severity::Info, tr!(cx, "Enter reads it", "按 Enter 读取")),
        Some(None) => Remark::Busy(tr!(cx, "reading…", "正在读取…")),
        Some(Some(Err(error))) => Remark::Said(Severity::Error, error.clone()),
        Some(Some(Ok(summary))) => {
            let mut parts = vec![
                cx.count(summary.packages.len(), "package", "个软件包"),
                cx.count(summary.images.len(), "image", "个镜像"),
            ];
            parts.extend(summary.architectures.iter().cloned());
            parts.push(bytes(summary.bytes));
            parts.extend(
                (more > 0)
                    .then(|| tr!(cx, "with {more} more from the file", "含文件中另外 {more} 个")),
            );
            Remark::Good(parts.join(", "))
        }
    })
}

pub fn version_remark(sheet: &Sheet, cx: &Context) -> Option<Remark> {
    summary(sheet)?;
    let offered = offered(sheet);
    let wanted = sheet.draft.kubernetes.version.trim_start_matches('v');
    Some(if offered.iter().any(|version| version == wanted) {
        Remark::Good(tr!(cx, "in the bundle", "离线包中已包含"))
    } else if offered.is_empty() {
        Remark::Said(
            Severity::Warning,
            tr!(cx, "the bundle has no Kubernetes packages", "离线包中没有 Kubernetes 软件包"),
        )
    } else {
        Remark::Said(
            Severity::Warning,
            tr!(cx, "the bundle has only {}", "离线包中只有 {}", some_of(&offered, 4)),
        )
    })
}

pub fn gate(sheet: &Sheet, cx: &Context) -> Option<Gate> {
    match bundle_remark(sheet, cx)? {
        Remark::Busy(_) => {
            Some(Gate::Wait(tr!(cx, "The bundle is still being read.", "仍在读取离线包。")))
        }
        Remark::Said(Severity::Error, error) => Some(Gate::Shut(error)),
        _ => None,
    }
}
