all:
  vars:
    ansible_user: admin
    ansible_password: s3cret
  hosts:
    cp1: &port
      ansible_host: 192.0.2.11
      ansible_port: 2222
    db1:
      <<: *port
      ansible_host: 192.0.2.21
  children:
    k8s_cluster:
      vars:
        ansible_user: cluster
      children:
        kube_control_plane:
          hosts:
            cp1:
        kube_node:
          hosts:
            db1:
            web[1:2].example:
fast:
  vars:
    ansible_group_priority: 5
    ansible_port: 2205
  hosts:
    web1.example:
slow:
  vars:
    ansible_port: 2201
  hosts:
    web[1:2].example:
