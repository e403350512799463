//! An old control plane that is still running would carry on as a second cluster, with the same CA and VIP.

use kubewright_model::{Cluster, Survey};

use crate::phases::backup::{Manifest, members};

/// The control planes, of the backup's time or of now, that cannot be seen and are not declared gone.
pub fn unaccounted_control_planes(
    manifest: &Manifest,
    cluster: &Cluster,
    survey: &Survey,
    gone: &[String],
) -> Vec<String> {
    let present = members(cluster, survey);
    let old = manifest.nodes.iter().chain(&present).filter(|node| node.control_plane);
    let is_seen = |name: &String, address: &Option<String>| {
        let here = |node| survey.address_of(node).map(|address| address.to_string());
        let mut reached = cluster.nodes.iter().filter(|node| survey.facts.contains_key(&node.name));
        reached
            .any(|node| if address.is_some() { here(node) == *address } else { node.name == *name })
    };
    let unseen = old.filter(|node| !is_seen(&node.name, &node.address)).map(|node| &node.name);
    let unreached = cluster.control_planes().map(|node| &node.name);
    let mut names: Vec<String> = unseen
        .chain(unreached.filter(|name| !survey.facts.contains_key(*name)))
        .filter(|name| !gone.contains(name))
        .cloned()
        .collect();
    names.sort();
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::framework::run_context::fixture;

    #[test]
    fn a_control_plane_must_be_reached_at_its_old_address_or_be_declared_gone() {
        let (mut cluster, mut survey) = fixture::fresh();
        let manifest = Manifest::of(&cluster, &survey, None, jiff::Timestamp::UNIX_EPOCH);
        assert_eq!(unaccounted_control_planes(&manifest, &cluster, &survey, &[]), [""; 0]);
        survey.facts.remove("master1");
        survey.facts.remove("worker1");
        cluster.nodes[1].cluster_address = "192.0.2.14".parse().ok();
        cluster.nodes.remove(2);
        let missing =
            |gone: &[String]| unaccounted_control_planes(&manifest, &cluster, &survey, gone);
        assert_eq!(missing(&[]), ["master1", "master2", "master3"]);
        assert_eq!(missing(&["master1".into(), "master3".into()]), ["master2"]);
    }
}
