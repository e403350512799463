//! Where CoreDNS sends outside names. As kubeadm sets it up, it crashes on a node with no nameserver.

use std::net::IpAddr;

use crate::framework::{diff::diff, prelude::*};

const STOCK: &str = "forward . /etc/resolv.conf";
/// Ends a line that replaces the stock one. A forward that the admin wrote is never touched.
const MARK: &str = "# kubewright: not every node has a nameserver";

pub(crate) struct CoreDns;

/// `upstreams` is None when every node has a nameserver of its own.
fn corefile(old: &str, upstreams: Option<&BTreeSet<IpAddr>>) -> String {
    let mut lines: Vec<String> = old.lines().map(str::to_owned).collect();
    let is_stock = |line: &str| line.trim_start().starts_with(STOCK);
    let Some(first) =
        lines.iter().position(|line| line.ends_with(MARK) || upstreams.is_some() && is_stock(line))
    else {
        return old.to_owned();
    };
    let closing = lines[first]
        .ends_with('{')
        .then(|| lines[first..].iter().position(|line| line.trim() == "}"));
    let last = first + closing.flatten().unwrap_or(0);
    let line = match upstreams {
        None => STOCK.to_owned(),
        Some(servers) if servers.is_empty() => MARK.to_owned(),
        Some(servers) => format!(
            "forward . {} {MARK}",
            servers.iter().take(15).map(IpAddr::to_string).collect::<Vec<_>>().join(" ")
        ),
    };
    lines.splice(first..=last, [format!("    {line}")]);
    lines.join("\n") + "\n"
}

fn upstreams(cx: &Context<'_>) -> Option<BTreeSet<IpAddr>> {
    let servers = || cx.run_cx.survey.facts.values().map(|facts| &facts.nameservers);
    servers().any(Vec::is_empty).then(|| servers().flatten().copied().collect())
}

/// The Corefile as it is, and as it should be.
async fn look(cx: &Context<'_>) -> Outcome<(String, String)> {
    let old = cx.run_cx.api()?.config("coredns", "Corefile").await?.unwrap_or_default();
    let new = corefile(&old, upstreams(cx).as_ref());
    Ok((old, new))
}

#[async_trait]
impl Step for CoreDns {
    const TITLE: &'static str = "setting where cluster DNS forwards";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let summary = "change where CoreDNS forwards outside names";
        Ok(match look(cx).await {
            Ok((old, new)) => Inspection::of((old != new).then(|| Change {
                diff: Some(diff("Corefile", &old, &new)),
                ..Change::new(summary)
            })),
            Err(_) if upstreams(cx).is_none() => Inspection::Done,
            Err(_) => Inspection::Unknown(summary.to_owned()),
        })
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let (_, new) = look(cx).await?;
        cx.set_config("coredns", "Corefile", &new).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KUBEADMS: &str = ".:53 {\n    forward . /etc/resolv.conf {\n       max_concurrent 1000\n    }\n    loop\n}\n";

    #[test]
    fn forwards_nowhere_then_somewhere_then_as_usual() {
        assert_eq!(corefile(KUBEADMS, None), KUBEADMS);
        let nowhere = corefile(KUBEADMS, Some(&BTreeSet::new()));
        assert_eq!(nowhere, format!(".:53 {{\n    {MARK}\n    loop\n}}\n"));
        assert_eq!(corefile(&nowhere, Some(&BTreeSet::new())), nowhere);
        let somewhere = corefile(&nowhere, Some(&["192.0.2.1".parse().unwrap()].into()));
        assert_eq!(somewhere, format!(".:53 {{\n    forward . 192.0.2.1 {MARK}\n    loop\n}}\n"));
        assert_eq!(
            corefile(&somewhere, None),
            ".:53 {\n    forward . /etc/resolv.conf\n    loop\n}\n"
        );
    }

    #[test]
    fn the_admins_own_forward_stays() {
        let theirs = KUBEADMS.replace("/etc/resolv.conf", "192.0.2.53");
        assert_eq!(corefile(&theirs, Some(&BTreeSet::new())), theirs);
    }
}
