name: upgrade-coredns
description: Have kubeadm upgrade the CoreDNS that it installed, and migrate its Corefile
params:
  config: {type: string, description: kubeadm's configuration for this host}
  staged: {type: string, description: "The folder of the staged kubeadm, if it is not installed yet"}
  patches_dir: {type: string, description: Where the host keeps kubeadm's patches}
  node_timeout: {type: duration, description: How long CoreDNS gets to be ready}
vars:
  image: ${{ steps.found.objects[0].spec.template.spec.containers[0].image }}
steps:
  - id: found
    name: Look for kubeadm's CoreDNS
    get:
      kind: Deployment
      namespace: kube-system
      selector: k8s-app=kube-dns,!app.kubernetes.io/managed-by
      field_selector: metadata.name=coredns
  - if: size(steps.found.objects) > 0
    steps:
      - name: Upgrade CoreDNS
        run: |
          PATH=$STAGED:$PATH:/usr/local/bin:/opt/bin
          { printf %s "$CONFIG"; [ ! -d "$PATCHES" ] || echo "patches: {directory: $PATCHES}"; } |
            kubeadm init phase addon coredns --config /dev/stdin
        # One that is newer than kubeadm's stays.
        unless: |
          PATH=$STAGED:$PATH:/usr/local/bin:/opt/bin
          wanted=$(printf %s "$CONFIG" | kubeadm config images list --config /dev/stdin | grep '/coredns:')
          printf '%s\n' "${wanted##*:}" "${IMAGE##*:}" | sort -CV
        env:
          STAGED: ${{ params.staged }}
          CONFIG: ${{ params.config }}
          PATCHES: ${{ params.patches_dir }}
          IMAGE: ${{ vars.image }}
      - name: Wait for CoreDNS
        wait: {kind: Deployment, namespace: kube-system, name: coredns}
        timeout: ${{ params.node_timeout }}
