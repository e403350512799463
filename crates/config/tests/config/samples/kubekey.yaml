apiVersion: kubekey.kubesphere.io/v1alpha2
kind: Cluster
metadata:
  name: shop
spec:
  hosts:
  - {name: node1, address: 192.0.2.11, internalAddress: 192.0.2.111, user: ubuntu, password: "s3cret"}
  - {name: node2, address: 192.0.2.12, internalAddress: 192.0.2.12, user: ubuntu, port: 8022}
  - {name: node3, address: 192.0.2.13, internalAddress: 192.0.2.13, labels: {disk: SSD}}
  - {name: harbor, address: 192.0.2.14, internalAddress: 192.0.2.14}
  roleGroups:
    etcd: [node1]
    control-plane: [node1]
    worker:
    - node[1:3]
    registry: [harbor]
  controlPlaneEndpoint: {address: 192.0.2.58, port: 6443}
  kubernetes: {version: v1.31.2, clusterName: shop.local}
  network: {plugin: flannel, kubePodsCIDR: 10.233.64.0/18, kubeServiceCIDR: 10.233.0.0/18}
