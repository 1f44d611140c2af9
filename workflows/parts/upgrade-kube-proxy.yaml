name: upgrade-kube-proxy
description: Roll kube-proxy to the target's image and settings, keeping all else in its DaemonSet
params:
  to: {type: map, description: The target of the upgrade}
  repository: {type: string, description: Where its image comes from}
steps:
  - id: found
    name: Look for kube-proxy
    get: &proxy {kind: DaemonSet, namespace: kube-system, name: kube-proxy}
  - if: size(steps.found.objects) > 0
    steps:
      - id: stored
        name: Store its settings
        store_settings: ${{ params.to }}
        part: kube_proxy
      - name: Set its image
        patch:
          kind: DaemonSet
          namespace: kube-system
          name: kube-proxy
          strategic:
            spec:
              template:
                # It reads its settings only when it starts, so a new stamp must make new pods.
                metadata: '${{ steps.stored.outputs.stamp == "" ? {} : {"annotations": {"keelhaul.io/settings": steps.stored.outputs.stamp} } }}'
                spec:
                  containers:
                    - {name: kube-proxy, image: "${{ params.repository }}/kube-proxy:v${{ params.to.version }}"}
      - name: Wait for it on every node
        wait: *proxy
        timeout: ${{ 300 + 30 * size(groups.all) }}s
