//! Whether the cluster can get to the file's version from where it is.

use kubewright_model::Survey;

use crate::framework::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    Upwards,
    /// Every part has the version already. Only tidying may be left.
    There,
}

pub(crate) fn check(cluster: &Cluster, survey: &Survey) -> Outcome<Way> {
    let refuse = |message: String| Err(Failure::new(message));
    let Some(live) = &survey.live else {
        return refuse("the API does not answer; `kubewright doctor` looks for the cause".into());
    };
    if let Some(name) = survey.unreachable.keys().next() {
        return refuse(format!(
            "{name} cannot be reached, and would be left behind. Fix it, or run `kubewright node remove {name} --gone`"
        ));
    }
    if let Some(node) = cluster.nodes.iter().find(|node| live.node(&node.name).is_none()) {
        return refuse(format!(
            "{} has not joined. Leave it out of the file until the upgrade is done",
            node.name
        ));
    }
    let is_listed = |name: &str| cluster.node(name).is_some();
    if let Some(node) = live.nodes.iter().find(|node| node.control_plane && !is_listed(&node.name))
    {
        return refuse(format!("the control plane {} is not in the file; add it", node.name));
    }
    let running = Vec::from_iter(live.versions(cluster).into_keys());
    let wanted = cluster.kubernetes.version;
    let (Some(oldest), Some(newest)) = (running.iter().min(), running.iter().max()) else {
        return refuse("the cluster does not say which version it runs".into());
    };
    if wanted < *newest {
        return refuse(format!(
            "the cluster runs {newest}, and Kubernetes cannot be downgraded to {wanted}. \
             To go back, restore a backup that was taken before the upgrade"
        ));
    }
    if wanted.minor > oldest.minor + 1 {
        return refuse(format!(
            "Kubernetes is upgraded one minor version at a time: go from {oldest} to a 1.{} first, and not to {wanted}",
            oldest.minor + 1
        ));
    }
    Ok(if *oldest == wanted { Way::There } else { Way::Upwards })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::framework::run_context::fixture;

    fn way(control_plane: &str, worker: &str, wanted: &str) -> Result<Way, String> {
        let (mut cluster, survey) = fixture::running(control_plane, worker);
        cluster.kubernetes.version = wanted.parse().unwrap();
        check(&cluster, &survey).map_err(|failure| failure.message)
    }

    #[test]
    fn goes_up_one_minor_at_most_and_resumes() {
        assert_eq!(way("1.32.3", "1.32.3", "1.33.4"), Ok(Way::Upwards));
        assert_eq!(way("1.33.4", "1.32.3", "1.33.4"), Ok(Way::Upwards));
        assert_eq!(way("1.33.4", "1.33.4", "1.33.4"), Ok(Way::There));
        assert!(way("1.31.0", "1.31.0", "1.33.4").unwrap_err().contains("to a 1.32 first"));
        assert!(way("1.33.4", "1.32.3", "1.34.0").unwrap_err().contains("to a 1.33 first"));
        assert!(way("1.33.4", "1.32.3", "1.32.3").unwrap_err().contains("cannot be downgraded"));
    }
}
