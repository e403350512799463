//! No bundle: packages from the nodes' own sources and a Kubernetes repository, images from a registry.

use anyhow::{Result, ensure};
use kubewright_lab::{Node, Options, Source};

use crate::{build, check_plan_is_empty, scenario};

#[test]
#[ignore = "needs the lab"]
fn one_node_from_a_mirror() -> Result<()> {
    scenario(
        Options { masters: 1, workers: 0, source: Source::Online, ..Options::default() },
        |lab| {
            build(lab)?;
            lab.stage("the Kubernetes repository's signature is checked");
            let unchecked = Node::Master(1).try_sh("grep -rEi 'trusted(=|: *)yes' /etc/apt /var/lib/kubewright --include '*.list' --include '*.sources'")?;
            ensure!(
                unchecked.stdout.is_empty(),
                "these sources are trusted blindly:\n{}",
                unchecked.stdout
            );
            check_plan_is_empty(lab)
        },
    )
}
