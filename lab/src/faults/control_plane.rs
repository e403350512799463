//! Certificates, static pods and etcd. The slowest to recover from come last.

use super::{Cure::*, Fault, Place::*};

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "stale-kubeconfig",
        place: Standby,
        cure: Decision,
        plant: "trust /root/.kube/config /etc/kubernetes/pki/front-proxy-ca.crt",
        works: "api /root/.kube/config get --raw /readyz",
        undo: "",
    },
    Fault {
        name: "stale-kubelet-pki",
        place: Worker,
        cure: Remedy,
        plant: "other_ca /root/old-ca.crt
            trust /etc/kubernetes/kubelet.conf /root/old-ca.crt",
        works: "api /etc/kubernetes/kubelet.conf get --raw /readyz",
        undo: "",
    },
    Fault {
        name: "cluster-ca-changed",
        place: Worker,
        cure: Decision,
        plant: "other_ca /etc/kubernetes/pki/ca.crt
            trust /etc/kubernetes/kubelet.conf /etc/kubernetes/pki/ca.crt; restart kubelet",
        works: "api /etc/kubernetes/kubelet.conf get --raw /readyz",
        undo: "",
    },
    Fault {
        name: "control-plane-cert-expired",
        place: Standby,
        cure: Hand,
        plant: r#"keep /etc/kubernetes/scheduler.conf
            printf '%s\n' 'apiVersion: kubeadm.k8s.io/v1beta4' 'kind: ClusterConfiguration' \
                "kubernetesVersion: $(kubeadm version -o short)" 'certificateValidityPeriod: 1s' >/root/brief.yaml
            kubeadm certs renew scheduler.conf --config /root/brief.yaml"#,
        works: "api /etc/kubernetes/scheduler.conf get nodes",
        undo: "put_back /etc/kubernetes/scheduler.conf",
    },
    Fault {
        name: "vip-not-in-cert-sans",
        place: Standby,
        cure: Hand,
        plant: r#"take /etc/kubernetes/pki/apiserver.crt; take /etc/kubernetes/pki/apiserver.key
            kubeadm init phase certs apiserver --kubernetes-version "$(kubeadm version -o short)""#,
        works: r#"api /etc/kubernetes/admin.conf --server "https://$ADDRESS:6443" --tls-server-name "$VIP" get --raw /readyz"#,
        undo: "put_back /etc/kubernetes/pki/apiserver.key; put_back /etc/kubernetes/pki/apiserver.crt",
    },
    Fault {
        name: "etcd-stale-member",
        place: Standby,
        cure: Remedy,
        plant: "persist etcdctl member add gone --peer-urls https://192.0.2.19:2380",
        works: r#"members=$(etcdctl member list); ! echo "$members" | grep -q 192.0.2.19"#,
        undo: "",
    },
    Fault {
        name: "control-plane-pod-down",
        place: Standby,
        cure: Hand,
        plant: "take /etc/kubernetes/manifests/kube-scheduler.yaml",
        works: "listens 10259 kube-scheduler",
        undo: "put_back /etc/kubernetes/manifests/kube-scheduler.yaml",
    },
    Fault {
        name: "leftover-kubeadm-state",
        place: Worker,
        cure: RemedyThenApply,
        plant: "rm /var/lib/kubewright/completed",
        works: "test -e /var/lib/kubewright/completed; ls /var/lib/kubewright/backups/*/etc/kubernetes/kubelet.conf",
        undo: "",
    },
    Fault {
        name: "advertise-address-not-local",
        place: Standby,
        cure: Hand,
        plant: "keep /etc/kubernetes/manifests/etcd.yaml
            sed -i 's|listen-peer-urls=.*|listen-peer-urls=https://192.0.2.99:2380|' /etc/kubernetes/manifests/etcd.yaml",
        works: "listens 2380 etcd",
        undo: "put_back /etc/kubernetes/manifests/etcd.yaml",
    },
    Fault {
        name: "etcd-stale-data-dir.removed-member",
        place: Standby,
        cure: Remedy,
        plant: "persist leave_etcd",
        works: r#"test "$(etcdctl member list | grep -c ', started,')" = 3"#,
        undo: "",
    },
    Fault {
        name: "etcd-quorum-lost",
        place: Majority,
        cure: Remedy,
        plant: "persist ensure_configmap before-the-loss
            take /etc/kubernetes/manifests/etcd.yaml; while listens 2379 etcd; do sleep 0.5; done",
        works: r#"api /etc/kubernetes/admin.conf get configmap before-the-loss
            test "$(etcdctl member list | grep -c ', started,')" = 3"#,
        undo: "test -e /etc/kubernetes/manifests/etcd.yaml || put_back /etc/kubernetes/manifests/etcd.yaml",
    },
];
