apiVersion: k0sctl.k0sproject.io/v1beta1
kind: Cluster
metadata:
  name: edge
spec:
  hosts:
    - role: controller+worker
      hostname: head
      privateInterface: eth1
      ssh:
        address: 192.0.2.11
        keyPath: keys/edge
        bastion: {address: 192.0.2.2, user: jump, port: 2222}
    - role: worker
      privateAddress: 192.0.2.121
      openSSH:
        address: 192.0.2.21
  k0s:
    version: v1.32.1+k0s.0
