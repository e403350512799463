use kubewright_config::Draft;
use kubewright_model::DataKind::*;

use crate::{assert_says, load_text};

fn file(all: &str, master: &str, worker: &str) -> String {
    format!(
        "apiVersion: kubewright/v1\nkind: Cluster\nname: lab\nnodes:
  - {{ name: m, address: 192.0.2.11, role: control-plane, dataDirs: {{ {master} }} }}
  - {{ name: w, address: 192.0.2.21, role: worker, dataDirs: {{ {worker} }} }}
dataDirs: {{ {all} }}\nkubernetes:\n  version: 1.33.4\n"
    )
}

#[test]
fn a_nodes_own_folders_win_and_a_draft_keeps_them() {
    let all = "containerd: /data//images/, etcd: /data/etcd";
    let text = file(all, "containerd: /var/lib/containerd", "kubelet: /ssd");
    let cluster = load_text(&text).unwrap().cluster;
    let of = |index: usize| Vec::from_iter(cluster.data_dirs_of(&cluster.nodes[index]));
    assert_eq!(of(0), [(Etcd, "/data/etcd".into())]);
    assert_eq!(of(1), [(Containerd, "/data/images".into()), (Kubelet, "/ssd".into())]);
    let saved = Draft::parse(&text).unwrap().to_text(None).unwrap();
    assert_eq!(load_text(&saved).unwrap().cluster, cluster);
}

#[test]
fn a_folder_that_would_be_misread_shared_or_ignored_is_refused() {
    let etcd = file("etcd: /data/etcd", "", "");
    let patch = "  patches: [{ kind: ClusterConfiguration, etcd: { local: { dataDir: /srv } } }]\n";
    let root = "containerd: { config: 'root = \"/srv\"' }\n";
    for (text, wanted) in [
        (file("etcd: data/etcd", "", ""), "is not an absolute path"),
        (file("etcd: '/data/%H x'", "", ""), "is not an absolute path"),
        (file("etcd: /data/../etc", "", ""), "is not an absolute path"),
        (file("etcd: /", "", ""), "overlaps /boot"),
        (file("etcd: /tmp/etcd", "", ""), "overlaps /tmp"),
        (file("etcd: /var/lib/kubelet/etcd", "", ""), "overlaps /var/lib/kubelet"),
        (file("containerd: /data, kubelet: /data/k", "", ""), "/data/k overlaps /data"),
        (file("containerd: /data", "etcd: /data", ""), "nodes[0].dataDirs.etcd"),
        (file("", "", "etcd: /data"), "a worker runs no etcd"),
        (file("ectd: /data", "", ""), "did you mean etcd"),
        (etcd + patch, "no effect beside a patch with etcd's `dataDir`"),
        (file("containerd: /data", "", "") + root, "no effect beside containerd's `root`"),
    ] {
        let errors = load_text(&text).expect_err(wanted);
        assert_says(&errors, wanted);
        assert_eq!(errors.len(), 1, "{errors:?}");
    }
}
