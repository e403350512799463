# The lab in rack 4.
apiVersion: kubewright/v1
kind: Cluster
name: lab # keep it short

kubernetes:
  version: '1.33.4' # as in the bundle
ssh:
  # Ask before changing this.
  user: root
  identityFile: keys/id_ed25519
nodes:
  # Control planes.
  - { name: master1, address: 192.0.2.11, role: control-plane } # top shelf
  - { name: master2, address: 192.0.2.12, role: control-plane }
  - { name: master3, address: 192.0.2.13, role: control-plane }
  # Workers.
  - name: worker1
    address: 192.0.2.21 # static lease
    role: worker

# Reserved in DHCP.
vip:
  address: 192.0.2.58
ntp: [192.0.2.1]
# The end.
