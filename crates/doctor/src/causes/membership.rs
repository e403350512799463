//! Whether the nodes, the live cluster and the cluster file agree.

causes! {
    FOREIGN_CLUSTER "foreign-cluster" {
        meaning: "The node belongs to a cluster that this file does not describe, or to this one under another name.",
        check: "Read the record in /var/lib/kubewright, and `server` in /etc/kubernetes/kubelet.conf.",
        fix(Destructive): "Correct the cluster's name, or the node's name or address. `kubewright apply --adopt` takes over a cluster that something else built. If its present cluster is truly unwanted, run `kubeadm reset` on it yourself.",
    }
    MACHINE_IN_USE "machine-in-use" {
        meaning: "A machine that is new to the cluster has its own haproxy, keepalived or containerd settings, has containers or Docker images, or runs another Kubernetes.",
        check: "The evidence lists what would be lost or disturbed.",
        fix(Destructive): "Check its address. If it is the right machine: put containerd's settings in `containerd.config`, give `--overwrite-edits` to replace the files, and remove the other workloads or add this finding's id to `ignore`.",
    }
    FILE_EDITED "file-edited" {
        meaning: "A file that kubewright would write holds somebody else's work: it is neither what kubewright wrote nor the package's default.",
        check: "The evidence shows what it has that kubewright's version lacks.",
        fix(Disruptive): "Move the change into the cluster file, or give `--overwrite-edits` to replace the file. A copy is kept.",
    }
    PLAYBOOK_BUILD "playbook-build" {
        meaning: "The Ansible playbook has begun to build on the node, and stopped before kubeadm ran there.",
        check: "/etc/hosts has a block marked ANSIBLE K8S CLUSTER HOSTS.",
        fix(Disruptive): "Run `kubewright apply --adopt` to finish the build.",
    }
    BUILT_ELSEWHERE "built-elsewhere" {
        meaning: "Something other than kubewright built this cluster. Taking it over keeps its settings.",
        check: "Its nodes have no record in /var/lib/kubewright.",
        fix(Disruptive): "`kubewright plan` shows what `kubewright apply --adopt` would change.",
    }
    CANNOT_ADOPT "cannot-adopt" {
        meaning: "Taking the node over would rename it, split the VIP, replace its programs or put its cluster's data at risk.",
        check: "The evidence gives each reason.",
        fix(Safe): "Deal with each reason, and run `kubewright apply --adopt` again.",
    }
    ADOPTION_DROPS_SETTINGS "adoption-drops-settings" {
        meaning: "The node's containerd, haproxy or keepalived has settings that kubewright's configuration would not have.",
        check: "`kubewright plan` shows the difference.",
        fix(Disruptive): "Put registries under `registries` and containerd's other settings in `containerd.config`, and use `endpoint` instead of `vip` to keep balancers of your own. If the settings can go, add this finding's id to `ignore`.",
    }
    RECORD_TOO_NEW "record-too-new" {
        meaning: "A newer kubewright has managed this node.",
        check: "Read `version` in the record in /var/lib/kubewright.",
        fix(Safe): "Use the newer kubewright.",
    }
    CLUSTER_CA_CHANGED "cluster-ca-changed" {
        meaning: "The node trusts another cluster CA than the control plane has: the control plane was rebuilt, or these are two clusters.",
        check: "Compare `sha256sum /etc/kubernetes/pki/ca.crt` on the two.",
        fix(Trust): "Check the addresses in the file, and decide which cluster is wanted. To move the node to the control plane's, run `kubeadm reset` on it and then `kubewright apply`.",
        signs: ["kubelet & x509: certificate signed by unknown authority & /api/v1 | /apis/ & !/v2/"],
    }
    CONTROL_PLANE_LOST "control-plane-lost" {
        meaning: "Workers are members of a cluster of which no listed control plane has any trace.",
        check: "`server` in a worker's /etc/kubernetes/kubelet.conf says where its control plane was.",
        fix(Destructive): "List the real control planes in the file, or bring one back with `kubewright restore`. To start afresh, reset the workers first.",
    }
    ROLE_CHANGED "role-changed" {
        meaning: "The file gives a member another role than it has.",
        check: "Run `kubectl get nodes`.",
        fix(Safe): "Put the role back. To change it, run `kubewright reset NODE` first.",
    }
    CLUSTER_VERSION_DIFFERS "cluster-version-differs" {
        meaning: "The file names another Kubernetes version than the cluster runs, and `apply` does not upgrade.",
        check: "Run `kubectl -n kube-system get configmap kubeadm-config -o yaml`.",
        fix(Safe): "Run `kubewright upgrade`, or set `kubernetes.version` back to the running version.",
    }
    CLUSTER_SETTINGS_DIFFER "cluster-settings-differ" {
        meaning: "The file changes a setting that was fixed when the cluster was created.",
        check: "Run `kubectl -n kube-system get configmap kubeadm-config -o yaml`.",
        fix(Safe): "Put the running value back in the file. Changing it takes a reset and a new build.",
    }
    NO_CONTROL_PLANE_ENDPOINT "no-control-plane-endpoint" {
        meaning: "The cluster was created without a shared endpoint, so it cannot take another control plane.",
        check: "The kubeadm-config ConfigMap has no `controlPlaneEndpoint`.",
        fix(Disruptive): "Add the node as a worker, or build the cluster again with `vip` or `endpoint`.",
        signs: ["stable controlplaneendpoint"],
    }
    TWO_CONTROL_PLANES "two-control-planes" {
        meaning: "With two control planes, losing either one stops the cluster.",
        check: "etcd needs more than half of its members.",
        fix(Safe): "Use three control planes.",
    }
    NODE_NOT_IN_FILE "node-not-in-file" {
        meaning: "The cluster has a node that the file does not list. A worker is left alone; a control plane blocks `apply`.",
        check: "Run `kubectl get nodes`.",
        fix(Safe): "Add it to the file, or run `kubewright node remove` on it.",
    }
    NODE_LISTED_TWICE "node-listed-twice" {
        meaning: "Two entries in the file lead to one machine or one cluster address.",
        check: "Compare their `address` and `clusterAddress`.",
        fix(Safe): "Correct or remove one of them.",
    }
    DUPLICATE_NODE_NAME "duplicate-node-name" {
        meaning: "The cluster already has a working node of this name.",
        check: "`kubectl get node NAME -o wide` shows whether it is this machine or another.",
        fix(Disruptive): "Rename the new node, or delete the old Node object if its machine is gone.",
        signs: ["a node with name & already exists", "delete the existing node or change the name", "duplicate hostname | hostname is not unique"],
    }
    LEFTOVER_KUBEADM_STATE "leftover-kubeadm-state" {
        meaning: "An earlier init or join left its files behind, and kubeadm will not run over them.",
        check: "First see whether /etc/kubernetes/admin.conf reaches a cluster that you want to keep.",
        fix(Destructive): "Back up /etc/kubernetes and /var/lib/etcd, run `kubeadm reset` on that node alone, and try again.",
        signs: [
            "fileavailable--etc-kubernetes | diravailable--etc-kubernetes",
            "/etc/kubernetes/ & already exists | exists already | is not empty",
        ],
    }
}
