# Managed by kubewright: see `security.audit` in the cluster file.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # Every use of a Secret is noted, whoever made it.
  - level: Metadata
    resources: [{ group: "", resources: [secrets, serviceaccounts/token] }]
  # The cluster's own heartbeats and reads would crowd out the rest.
  - level: None
    nonResourceURLs: [/healthz*, /livez*, /readyz*, /version]
  - level: None
    resources:
      - { group: coordination.k8s.io, resources: [leases] }
      - { group: "", resources: [events] }
      - { group: events.k8s.io, resources: [events] }
  - level: None
    verbs: [get, list, watch]
    users: [system:apiserver, system:kube-controller-manager, system:kube-scheduler]
  - level: None
    verbs: [get, list, watch]
    userGroups: [system:nodes]
  # No request's body is kept, since any may hold a password.
  - level: Metadata
