apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: sync
  namespace: ${{ params.node_sync_namespace }}
spec:
  selector:
    matchLabels: {app: node-sync}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 100%}
  template:
    metadata:
      labels:
        app: node-sync
        keelhaul.io/node-config: ${{ vars.checksum.substring(0, 16) }}
    spec:
      # It works before there is a pod network.
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      volumes:
        - {name: programs, hostPath: {path: /usr}}
        - {name: kubeconfig, hostPath: {path: /etc/kubernetes/kubelet.conf, type: File}}
        - {name: ca, hostPath: {path: /etc/kubernetes/pki/ca.crt, type: File}}
        - {name: credentials, hostPath: {path: /var/lib/kubelet/pki}}
        - {name: config, hostPath: {path: "${{ vars.folder }}", type: DirectoryOrCreate}}
      containers:
        - name: sync
          image: ${{ params.utility_image }}
          securityContext: {seLinuxOptions: {type: spc_t}}
          resources: {requests: {cpu: 1m, memory: 8Mi}}
          volumeMounts:
            - {name: programs, mountPath: /host/usr, readOnly: true}
            - {name: kubeconfig, mountPath: /host/etc/kubernetes/kubelet.conf, readOnly: true}
            - {name: ca, mountPath: /host/etc/kubernetes/pki/ca.crt, readOnly: true}
            - {name: credentials, mountPath: /host/var/lib/kubelet/pki, readOnly: true}
            - {name: config, mountPath: /config}
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: FILE, value: "/config/${{ vars.file }}"}
            - {name: CHECKSUM, value: "${{ vars.checksum }}"}
            - {name: CONTENT, value: "${{ toBase64(vars.content) }}"}
          command:
            - sh
            - -ec
            - |
              trap 'exit 0' TERM
              ln -s usr/lib usr/lib64 /host
              cp /etc/hosts /etc/resolv.conf /host/etc
              checksum() { sha256sum "$FILE" 2>/dev/null | cut -c 1-64; }
              # With the kubelet's own credentials, which can change this Node and no other.
              # It takes the host's curl, since busybox cannot verify a server.
              annotate() {
                server=$(sed -n 's/^ *server: *//p' /host/etc/kubernetes/kubelet.conf)
                chroot /host curl -sSf -m 10 --cacert /etc/kubernetes/pki/ca.crt --cert /var/lib/kubelet/pki/kubelet-client-current.pem \
                  -X PATCH -H 'Content-Type: application/merge-patch+json' "$server/api/v1/nodes/$NODE" \
                  -d "{\"metadata\": {\"annotations\": {\"keelhaul.io/node-config-sha256\": \"$(checksum)\"}}}" >/dev/null
              }
              while :; do
                if [ "$(checksum)" != "$CHECKSUM" ]; then
                  echo "$CONTENT" | base64 -d >"$FILE.new"
                  mv "$FILE.new" "$FILE"
                fi
                until annotate; do sleep 1; done
                sleep 180 & wait
              done
