# A pod on every node that serves its own name at /hostname.
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: probe }
spec:
  selector: { matchLabels: { app: probe } }
  template:
    metadata: { labels: { app: probe } }
    spec:
      tolerations: [{ key: node-role.kubernetes.io/control-plane, operator: Exists }]
      terminationGracePeriodSeconds: 0
      containers:
        - name: probe
          image: BUSYBOX_IMAGE
          args: [httpd, -f, -p, "8080", -h, /etc]
