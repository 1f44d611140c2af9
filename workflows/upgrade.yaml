name: upgrade
description: Upgrade a kubeadm cluster by a patch or one minor version, or roll out changed settings, while it serves
params:
  kubernetes_version: {type: version, description: "The release to reach; the present one rolls out settings only"}
  kubernetes_mirror: {type: string, default: "https://dl.k8s.io", description: A site with the layout of dl.k8s.io}
  image_repository: {type: string, default: "", description: "Where the control plane's images come from, if that changes"}
  certificate_names: {type: list, default: [], description: More names and addresses for the API's certificate}
  kubeadm_config: {type: map, default: {}, description: Fields of kubeadm's ClusterConfiguration (v1beta4)}
  kubelet_config: {type: map, default: {}, description: Fields of the KubeletConfiguration}
  kube_proxy_config: {type: map, default: {}, description: Fields of the KubeProxyConfiguration}
  kubeadm_patches: {type: map, default: {}, description: "kubeadm patches by file name, each as text or as data"}
  patches_dir: {type: string, default: /etc/kubernetes/patches, description: Where the hosts keep kubeadm's patches}
  etcd_image_tag: {type: string, default: "", description: An etcd image to move to in place of kubeadm's choice}
  discard_edits: {type: bool, default: false, description: Go on although hand edits of manifests are lost}
  allow_removed_apis: {type: bool, default: false, description: Go on although APIs that the release removes are in use}
  strict_budgets: {type: bool, default: false, description: Go on although a budget allows no eviction}
  etcd_quorum:
    type: string
    default: unless-single
    choices: [unless-single, keep, ignore]
    description: "ignore accepts the outage of a two-member etcd; keep refuses that of a single member too"
  batch_size: {type: int, default: 0, description: "How many workers at once; 0 means one, or with batch_by a whole rack"}
  batch_by: {type: string, default: "", description: "A host variable, such as rack, whose values make the batches"}
  approve_first: {type: bool, default: false, description: Wait for a person after the first batch of workers}
  before_drain: {type: workflow, default: "", description: Runs for each host before its drain}
  before_uncordon: {type: workflow, default: "", description: "Runs for each host once it is Ready again, before its uncordon"}
  after_batch: {type: workflow, default: "", description: "Runs after each batch; its list parameter batch gets the hosts' names"}
  drain: {type: bool, default: true, description: Drain each node before its kubelet restarts}
  drain_timeout: {type: duration, default: 10m, description: How long one drain may take}
  drain_bare_pods: {type: bool, default: false, description: Evict pods that no controller will make again}
  drain_empty_dirs: {type: bool, default: false, description: Evict pods whose emptyDir data is then lost}
  node_timeout: {type: duration, default: 5m, description: How long a control plane or a kubelet gets to be healthy again}

vars:
  to:
    version: ${{ params.kubernetes_version }}
    cluster: ${{ tasks.settings.outputs.given.cluster }}
    kubelet: ${{ params.kubelet_config }}
    kube_proxy: ${{ params.kube_proxy_config }}
    patches: ${{ tasks.settings.outputs.given.patches }}
    patches_dir: ${{ params.patches_dir }}
    etcd_image_tag: ${{ params.etcd_image_tag }}
    discard_edits: ${{ params.discard_edits }}
  node_settings: {to: "${{ vars.to }}", quorum: "${{ params.etcd_quorum }}", timeout: "${{ params.node_timeout }}"}
  cluster: ${{ tasks.cluster.outputs }}
  # By name, for the hosts that --limit lets in.
  nodes: ${{ tasks.nodes.hosts }}
  node: ${{ tasks.nodes.hosts[host.name].outputs }}
  manifests: ${{ tasks.manifests.hosts[host.name].steps.check.outputs }}
  control_planes: ${{ groups.control_plane.map(h, h.name).filter(name, name in vars.nodes) }}
  rolling: ${{ vars.nodes.values().filter(n, n.outputs.rollout).map(n, n.outputs.node) }}
  done: ${{ toMap(vars.nodes.keys().filter(name, !vars.nodes[name].outputs.rollout).map(name, [name, true])) }}
  swaps: ${{ tasks.manifests.hosts.values().exists(h, h.steps.check.outputs.swap) }}
  # Whether this run leaves every API server, and kubeadm's record, at the version.
  complete: >-
    ${{ !run.limited || (
          vars.cluster.api_servers.keys().all(name, name in vars.nodes || vars.cluster.api_servers[name] == params.kubernetes_version)
          && (vars.cluster.recorded == params.kubernetes_version || size(vars.control_planes) > 0)) }}
  left: >-
    ${{ !vars.complete ? vars.cluster.old_nodes : cel.bind(ours, toMap(vars.rolling.map(name, [name, true])),
          vars.cluster.old_nodes.filter(name, !(name in ours))) }}
  staged: ${{ vars.node.work_dir }}/${{ params.kubernetes_version }}

tasks:
  settings:
    name: Work out the settings
    uses: ./parts/kubeadm-settings.yaml

  cluster:
    name: Check versions, health and APIs in use
    needs: [settings]
    cluster_check: ${{ vars.to }}
    allow_removed_apis: ${{ params.allow_removed_apis }}

  nodes:
    name: Read each node
    needs: [cluster]
    hosts: control_plane:workers
    keep_going: true
    node_check: ${{ vars.to }}

  batches:
    name: Order the nodes
    needs: [cluster]
    steps:
      - id: control_planes
        uses: ./parts/batches.yaml
        with: {names: "${{ groups.control_plane.map(h, h.name) }}", batch_size: 1, batch_by: ""}
      - id: workers
        uses: ./parts/batches.yaml
        with: {names: "${{ groups.workers.map(h, h.name) }}"}

  order:
    name: Check that the nodes can follow
    needs: [nodes, batches]
    steps:
      - name: Check that no kubelet would pass an API server
        assert: vars.complete || !groups.workers.exists(h, h.name in vars.nodes && vars.nodes[h.name].outputs.rollout)
        message: >-
          no kubelet moves until the whole control plane is at ${{ params.kubernetes_version }},
          and --limit leaves some of it out
        refuse: true
      - name: Check that each node can be drained
        if: params.drain && vars.complete
        can_drain:
          nodes: ${{ vars.rolling }}
          bare_pods: ${{ params.drain_bare_pods }}
          empty_dirs: ${{ params.drain_empty_dirs }}
          strict_budgets: ${{ params.strict_budgets }}

  manifests:
    name: Look for hand edits
    needs: [order]
    hosts: control_plane
    keep_going: true
    steps:
      - name: Get the kubeadm that wrote them
        if: >-
          cel.bind(running, vars.cluster.api_servers[host.name], running != params.kubernetes_version
            && (vars.node.kubeadm == "" || version(vars.node.kubeadm).minor != version(running).minor))
        uses: ./parts/kubernetes-binaries.yaml
        with:
          kubernetes_version: ${{ vars.cluster.api_servers[host.name] }}
          programs: [kubeadm]
          directory: ${{ vars.node.work_dir }}/${{ vars.cluster.api_servers[host.name] }}
      - id: check
        name: Compare the manifests with kubeadm's
        manifests_check: ${{ vars.to }}

  snapshot:
    name: Save etcd
    needs: [manifests]
    if: vars.swaps
    steps:
      - id: saved
        name: Take a verified snapshot
        etcd_snapshot: ${{ run.state_dir }}/snapshots/before-upgrade-${{ run.id }}.db
      - note: etcd from before the upgrade is in ${{ steps.saved.outputs.path }}

  stage:
    name: Stage programs and images
    needs: [manifests]
    hosts: control_plane:workers
    steps:
      - if: vars.node.outdated
        uses: ./parts/stage-programs.yaml
        with: {node: "${{ vars.node }}"}
      - name: Pull the control plane's images
        if: '"control_plane" in host.groups && vars.manifests.new_images'
        timeout: 30m
        # Unlike `config images pull`, this phase keeps images that were loaded by hand.
        run: |
          PATH=$STAGED:$PATH:/usr/local/bin:/opt/bin
          said=$(kubeadm init phase preflight --config /dev/stdin --ignore-preflight-errors=all 2>&1) || { echo "$said" >&2; exit 1; }
          ! echo "$said" | grep -F '[WARNING ImagePull]' >&2
        # It is safe to repeat, so a reboot under it is no reason to ask.
        unless: "false"
        env: {STAGED: "${{ vars.staged }}"}
        stdin: ${{ vars.manifests.config }}
      - name: Pull kube-proxy's image
        if: '!("control_plane" in host.groups) && vars.cluster.proxy && vars.node.outdated'
        timeout: 30m
        # Only a head start: these tools lack the kubelet's credentials, and it pulls what is missing.
        run: |
          PATH=$PATH:/usr/local/bin:/opt/bin
          crictl pull "$IMAGE" || ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d "$IMAGE" >/dev/null || true
        unless: PATH=$PATH:/usr/local/bin:/opt/bin; crictl inspecti -q "$IMAGE" || ctr -n k8s.io images ls -q | grep -Fx "$IMAGE"
        env: {IMAGE: "${{ vars.cluster.image_repository }}/kube-proxy:v${{ params.kubernetes_version }}"}

  control-plane:
    name: Swap the control planes, one at a time
    needs: [snapshot, stage]
    hosts: control_plane
    parallel: 1
    if: vars.manifests.swap
    exclusive: etcd
    steps:
      - name: Swap the manifests
        swap_manifests: ${{ vars.to }}
        quorum: ${{ params.etcd_quorum }}
        timeout: ${{ params.node_timeout }}

  record:
    name: Record the new control plane
    needs: [control-plane]
    if: vars.complete
    steps:
      - name: Check that every API server has moved
        api_servers_at: ${{ params.kubernetes_version }}
      # upload-config/kubelet would take the node's runtime annotation away before its kubelet has had its turn.
      - name: Have kubeadm store the version and its roles
        if: vars.cluster.recorded != params.kubernetes_version
        hosts: ${{ vars.control_planes.slice(0, 1) }}
        run: |
          PATH=$STAGED:$PATH:/usr/local/bin:/opt/bin
          kubeadm upgrade apply "v$VERSION" --yes \
            --skip-phases=preflight,control-plane,upload-config/kubelet,kubelet-config,addon,post-upgrade
        # It is safe to repeat, so a reboot under it is no reason to ask.
        unless: "false"
        env: {STAGED: "${{ vars.staged }}", VERSION: "${{ params.kubernetes_version }}"}
      - name: Store the control plane's settings
        if: groups.control_plane.all(h, h.name in vars.nodes) && size(live.control_plane) == size(groups.control_plane)
        store_settings: ${{ vars.to }}
        part: cluster

  kube-proxy:
    name: kube-proxy
    needs: [record]
    if: vars.complete && vars.cluster.proxy
    uses: ./parts/upgrade-kube-proxy.yaml
    with: {to: "${{ vars.to }}", repository: "${{ vars.cluster.image_repository }}"}

  control-plane-kubelets:
    name: The control planes' kubelets
    needs: [record]
    if: vars.complete
    uses: ./parts/rollout.yaml
    with:
      batches: ${{ tasks.batches.steps.control_planes.outputs.batches }}
      done: ${{ vars.done }}
      work: ./parts/upgrade-node.yaml
      settings: ${{ vars.node_settings }}
      approve_first: false

  dns:
    name: CoreDNS
    needs: [control-plane-kubelets, kube-proxy]
    if: vars.complete && vars.cluster.dns && vars.cluster.layout == "kubeadm" && size(vars.control_planes) > 0
    steps:
      - hosts: ${{ vars.control_planes.slice(0, 1) }}
        uses: ./parts/upgrade-coredns.yaml
        with: {config: "${{ vars.manifests.config }}", staged: "${{ vars.staged }}"}

  workers:
    name: The workers
    needs: [dns]
    if: vars.complete
    uses: ./parts/rollout.yaml
    with:
      batches: ${{ tasks.batches.steps.workers.outputs.batches }}
      done: ${{ vars.done }}
      work: ./parts/upgrade-node.yaml
      settings: ${{ vars.node_settings }}

  finish:
    name: Finish
    needs: [workers]
    steps:
      - hosts: control_plane:workers
        if: vars.complete
        steps:
          - name: Replace programs that needed no drain
            if: vars.node.outdated && !vars.node.rollout
            uses: ./parts/replace-programs.yaml
            with: {node: "${{ vars.node }}"}
          - name: Clear the staging away
            run: rm -rf "$WORK"/1.*
            unless: '! ls -d "$WORK"/1.*'
            env: {WORK: "${{ vars.node.work_dir }}"}
      - name: Wait for the control plane's pods
        if: vars.complete && size(vars.rolling) > 0
        hosts: control_plane
        uses: ./parts/mirror-pods.yaml
      - name: Record the settings
        if: "!run.limited && size(live.all) == size(groups.all)"
        steps:
          - name: Store the kubelets' settings, for nodes that join later
            store_settings: ${{ vars.to }}
            part: kubelet
          - id: record
            name: Read the record of settings
            get: {kind: ConfigMap, namespace: kube-system, name: keelhaul-settings}
          - if: size(steps.record.objects) > 0 || vars.swaps || size(vars.rolling) > 0
            uses: ./parts/record-settings.yaml
            with: {given: "${{ tasks.settings.outputs.given }}"}
      - name: Name the nodes that are left
        if: size(vars.left) > 0
        note:
          left: >-
            Not at ${{ params.kubernetes_version }} yet: ${{ vars.left.slice(0, 20).join(", ") }}${{ size(vars.left) > 20 ? " and more" : "" }}.
            Run upgrade again with them in the inventory and in --limit.
