//! containerd's configuration is compared by its settings, and an edit can move to the cluster file.

use kubewright_model::{Edit, containerd::Settings};
use kubewright_node::Script;

use super::origin::Origin;
use crate::framework::{context::Context, outcome::Outcome};

/// `edit`, unless `ours` has every setting that somebody put in `theirs`.
pub(super) async fn judge(
    cx: &Context<'_>,
    origin: Origin,
    theirs: &str,
    ours: &str,
    edit: Edit,
) -> Outcome<Option<Edit>> {
    let (Ok(theirs), Ok(ours)) = (theirs.parse::<Settings>(), ours.parse::<Settings>()) else {
        return Ok(Some(edit));
    };
    let lost = match origin {
        Origin::Recorded => theirs.beyond(&ours),
        Origin::Unrecorded => theirs.beyond(&ours).without_derived(),
        Origin::Foreign => {
            let defaults = cx.machine.ask(&Script::new("containerd config default")).await?;
            theirs
                .beyond(&ours)
                .chosen(&defaults.stdout.parse().unwrap_or_default())
                .without_debians_cni_folder()
        }
    };
    let to_keep = advice(cx.cluster.containerd_of(cx.node), &lost.without_derived());
    Ok((!lost.is_empty()).then_some(Edit { to_keep, ..edit }))
}

fn advice(filed: Settings, added: &Settings) -> Option<String> {
    let config = filed.merged(added).to_string();
    let lines: String = config.lines().map(|line| format!("\n    {line}")).collect();
    (!added.is_empty()).then(|| {
        format!(
            "To keep the changes, put this `containerd.config` in the cluster file, or in this node's \
             entry:\ncontainerd:\n  config: |{lines}"
        )
    })
}

pub(crate) const CONTAINERD_CONFIG: &str = "/etc/containerd/config.toml";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_is_a_piece_of_a_cluster_file_with_old_and_new_settings() {
        let (filed, added) = ("root = '/data'", "[plugins.'a.b'.runtimes.gpu]\nruntime_type = 'x'");
        let text = advice(filed.parse().unwrap(), &added.parse().unwrap()).unwrap();
        let yaml: serde_json::Value =
            serde_saphyr::from_str(text.split_once('\n').unwrap().1).unwrap();
        let config: Settings = yaml["containerd"]["config"].as_str().unwrap().parse().unwrap();
        assert_eq!(config, format!("{filed}\n{added}").parse().unwrap());
    }
}
