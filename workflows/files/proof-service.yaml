apiVersion: v1
kind: Namespace
metadata:
  name: ${{ vars.namespace }}
  annotations: {scheduler.alpha.kubernetes.io/node-selector: ""}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: proof, namespace: "${{ vars.namespace }}"}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata: {name: proof, namespace: "${{ vars.namespace }}"}
spec:
  selector: {app: keelhaul-proof}
  ports: [{port: 8080}]
  # A pod is Ready only once it has reached the others.
  publishNotReadyAddresses: true
