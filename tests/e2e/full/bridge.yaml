# The smallest pod network that installs itself as Calico and Cilium do: a DaemonSet writes the CNI configuration.
apiVersion: v1
kind: ConfigMap
metadata: { name: bridge, namespace: kube-system }
data:
  05-bridge.conflist: |
    {
      "cniVersion": "1.0.0",
      "name": "lab",
      "plugins": [{
        "type": "bridge",
        "bridge": "lab0",
        "isDefaultGateway": true,
        "ipam": { "type": "host-local", "subnet": "10.244.200.0/24" }
      }]
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: bridge, namespace: kube-system }
spec:
  selector: { matchLabels: { app: bridge } }
  template:
    metadata: { labels: { app: bridge } }
    spec:
      hostNetwork: true
      tolerations: [{ operator: Exists }]
      terminationGracePeriodSeconds: 0
      containers:
        - name: install
          image: BUSYBOX_IMAGE
          args: [sh, -c, /bin/busybox cp -L /config/05-bridge.conflist /host && exec /bin/busybox sleep 86400]
          volumeMounts:
            - { name: config, mountPath: /config }
            - { name: host, mountPath: /host }
      volumes:
        - { name: config, configMap: { name: bridge } }
        - { name: host, hostPath: { path: /etc/cni/net.d, type: DirectoryOrCreate } }
