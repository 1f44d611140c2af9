apiVersion: apps/v1
kind: DaemonSet
metadata: {name: proof, namespace: "${{ vars.namespace }}"}
spec:
  selector:
    matchLabels: {app: keelhaul-proof}
  template:
    metadata:
      labels: {app: keelhaul-proof}
    spec:
      serviceAccountName: proof
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 0
      securityContext: {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: pages, emptyDir: {}}]
      containers:
        - name: proof
          image: ${{ params.utility_image }}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: pages, mountPath: /pages}]
          env:
            - {name: ME, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: SERVICE, value: "${{ hostPort(steps.service.objects.filter(each, each.kind == 'Service')[0].spec.clusterIP, 8080) }}"}
            # Every other node, up to four. A lone node must reach its own pod.
            - {name: PEERS, value: "${{ string(size(params.nodes) > 5 ? 4 : size(params.nodes) - 1) }}"}
          readinessProbe: {httpGet: {path: /proved, port: 8080}, periodSeconds: 1}
          command:
            - sh
            - -c
            - |
              cd /pages
              case $ME in *:*) ME="[$ME]" ;; esac
              echo "$ME" >address
              httpd -p 8080
              get() { timeout 1 wget -qO- "http://$1/address" 2>/dev/null; }
              : >reached
              until [ -s reached ] && [ "$(grep -cvxF "$ME" reached)" -ge "$PEERS" ]; do
                if ! peer=$(get "$SERVICE"); then echo "no answer through the Service at $SERVICE"; sleep 0.2
                elif grep -qxF "$peer" reached; then sleep 0.02
                elif [ "$(get "$peer:8080")" = "$peer" ]; then echo "$peer" >>reached
                else echo "no answer from the pod at $peer"
                fi
              done
              : >proved
              exec sleep 86400
