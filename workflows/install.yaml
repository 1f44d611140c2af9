name: install
description: Install a kubeadm cluster on blank hosts, or join the hosts that a cluster lacks
params:
  kubernetes_version: {type: version, description: "The release, such as 1.34.3"}
  control_plane_endpoint: {type: string, default: "", description: "The API's address as host:port; needed with several control planes"}
  cluster_name: {type: string, default: "", description: "The cluster's name in kubeconfigs; kubernetes if empty"}
  pod_subnet: {type: string, default: "", description: The addresses of pods; 10.244.0.0/16 if empty}
  service_subnet: {type: string, default: "", description: The addresses of Services; 10.96.0.0/12 if empty}
  certificate_names: {type: list, default: [], description: More names and addresses for the API's certificate}
  kubeadm_config: {type: map, default: {}, description: Fields of kubeadm's ClusterConfiguration (v1beta4)}
  kubelet_config: {type: map, default: {}, description: Fields of the KubeletConfiguration}
  kube_proxy_config: {type: map, default: {}, description: Fields of the KubeProxyConfiguration}
  kubeadm_patches: {type: map, default: {}, description: "kubeadm patches by file name, each as text or as data"}
  ignore_preflight_errors: {type: list, default: [], description: Names of kubeadm's checks to leave out}
  static_pods: {type: list, paths: true, default: [], description: "Manifests of more static pods for the control planes, such as kube-vip"}
  pod_network: {type: string, default: reference, choices: [reference, none], description: The pod network when `cni` is empty}
  cni: {type: list, paths: true, default: [], description: "Your own pod network: files, folders, URLs or Helm charts"}
  addons: {type: list, paths: true, default: [], description: "Applied in order, each gated: files, folders, URLs or Helm charts"}
  node_config: {type: map, default: {}, description: Settings that node-sync puts on every node}
  kubernetes_mirror: {type: string, default: "https://dl.k8s.io", description: A site with the layout of dl.k8s.io}
  image_repository: {type: string, default: "", description: Where the control plane's images come from; registry.k8s.io if empty}
  utility_image: {type: string, default: "docker.io/library/busybox:1.37", description: "A busybox, for the network's proof and node-sync"}
  registries: {type: map, default: {}, description: "By registry: {endpoint, ca, insecure}, for mirrors and private registries"}
  registry_credentials: {type: map, secret: true, default: {}, description: "By registry: USER:PASSWORD"}
  containerd_config: {type: map, default: {}, description: Fields of containerd's config.toml (version 2)}
  containerd_version: {type: version, default: 2.1.5, description: For hosts with no runtime of their own}
  containerd_mirror: {type: string, default: "https://github.com/containerd/containerd/releases/download", description: Holds containerd's releases}
  runc_version: {type: version, default: 1.3.3, description: For hosts with no runtime of their own}
  runc_mirror: {type: string, default: "https://github.com/opencontainers/runc/releases/download", description: Holds runc's releases}
  cni_plugins_version: {type: version, default: 1.8.0, description: Of the reference CNI plugins}
  cni_plugins_mirror: {type: string, default: "https://github.com/containernetworking/plugins/releases/download", description: Holds the CNI plugins' releases}
  control_plane_timeout: {type: duration, default: 5m, description: How long a control plane may take to start}

vars:
  settings: ${{ tasks.settings.outputs }}
  cluster: ${{ tasks.settings.outputs.cluster }}
  found: ${{ tasks.preflight.steps.preflight.outputs }}
  me: ${{ tasks.preflight.steps.preflight.outputs.hosts[host.name] }}
  repository: ${{ vars.cluster.imageRepository }}
  images: ${{ tasks.preflight.steps.images.outputs.images }}
  etcd_dir: ${{ vars.cluster.?etcd.?local.?dataDir.orValue("/var/lib/etcd") }}
  reference_network: ${{ params.pod_network == "reference" && size(params.cni) == 0 }}
  has_network: ${{ params.pod_network != "none" || size(params.cni) > 0 }}
  runs_proxy: ${{ !vars.cluster.?proxy.?disabled.orValue(false) }}
  runs_dns: ${{ !vars.cluster.?dns.?disabled.orValue(false) }}

tasks:
  settings:
    uses: ./parts/kubeadm-settings.yaml

  preflight:
    needs: [settings]
    steps:
      - name: Check that the settings suit this workflow
        assert:
          - that: size(groups.control_plane) > 0
            message: The inventory has no host in the group control_plane
          - that: '!vars.cluster.?etcd.?external.hasValue()'
            message: install runs etcd on the control planes, so kubeadm_config cannot have etcd.external
          - that: vars.cluster.?certificatesDir.orValue("/etc/kubernetes/pki") == "/etc/kubernetes/pki"
            message: install keeps certificates in /etc/kubernetes/pki, so kubeadm_config cannot move them
          - that: '!vars.reference_network || !vars.cluster.networking.podSubnet.contains(",")'
            message: The default pod network has one address family; for two, give your own in cni
          - that: compareVersions(params.kubernetes_version, "1.31.0") >= 0
            message: install needs Kubernetes 1.31 or later
      - id: images
        name: Work out the images
        let:
          images:
            control_plane: ${{ ["apiserver", "controller-manager", "scheduler"].map(name, vars.repository + "/kube-" + name + ":v" + params.kubernetes_version) }}
            proxy: '${{ vars.runs_proxy ? vars.repository + "/kube-proxy:v" + params.kubernetes_version : "" }}'
            pause: '${{ vars.repository }}/pause:${{ version(params.kubernetes_version).minor >= 34 ? "3.10.1" : "3.10" }}'
            utility: ${{ params.utility_image }}
            # Unless the user sets their tags, only kubeadm knows them.
            etcd: ${{ vars.cluster.?etcd.?local.?imageRepository.orValue(vars.repository) }}/etcd:${{ vars.cluster.?etcd.?local.?imageTag.orValue("") }}
            dns: >
              ${{ !vars.runs_dns ? "" : vars.cluster.?dns.?imageRepository.orValue(vars.repository.replace("registry.k8s.io", "registry.k8s.io/coredns"))
                  + "/coredns:" + vars.cluster.?dns.?imageTag.orValue("") }}
      - id: preflight
        name: Check every host, and choose between init and join
        preflight:
          endpoint: ${{ vars.cluster.?controlPlaneEndpoint.orValue("") }}
          subnets: ${{ [vars.cluster.networking.podSubnet.split(","), vars.cluster.networking.serviceSubnet.split(",")].flatten() }}
          reference_network: ${{ vars.reference_network }}
          etcd_dir: ${{ vars.etcd_dir }}
          ignore: ${{ params.ignore_preflight_errors }}
      - if: steps.preflight.outputs.exists
        name: Refuse a changed version or setting
        uses: ./parts/install-unchanged.yaml
        with:
          given: ${{ vars.settings.given }}
          nodes: ${{ steps.preflight.outputs.member_nodes }}

  host-settings:
    needs: [preflight]
    hosts: control_plane:workers
    if: vars.me.ours || vars.me.role != "member"
    name: Set up the host
    uses: ./parts/install-host-settings.yaml
    with:
      keep_swap: ${{ params.kubelet_config.?failSwapOn.orValue(true) == false }}
      ipv6: ${{ vars.cluster.networking.podSubnet.contains(":") }}

  runtime:
    needs: [preflight]
    hosts: control_plane:workers
    uses: ./parts/install-runtime.yaml
    with:
      me: ${{ vars.me }}
      pause_image: ${{ vars.images.pause }}
      reference_network: ${{ vars.reference_network }}

  kubernetes:
    needs: [preflight]
    hosts: control_plane:workers
    if: vars.me.role != "member"
    name: Install Kubernetes on a new host
    uses: ./parts/install-kubernetes.yaml
    with:
      me: ${{ vars.me }}
      settings: ${{ vars.settings }}
      endpoint: '${{ has(vars.cluster.controlPlaneEndpoint) ? vars.cluster.controlPlaneEndpoint : tasks.preflight.steps.preflight.outputs.endpoint }}'

  certificates:
    needs: [kubernetes]
    if: size(vars.found.founders) > 0
    name: Make a new cluster's certificates
    uses: ./parts/install-certificates.yaml
    with:
      found: ${{ vars.found }}

  images:
    needs: [host-settings, runtime, kubernetes]
    hosts: control_plane
    if: vars.me.role != "member"
    name: Pull a new control plane's images
    uses: ./parts/install-images.yaml
    with:
      me: ${{ vars.me }}

  init:
    needs: [certificates, images]
    if: size(vars.found.founders) > 0
    name: Found the cluster
    uses: ./parts/install-init.yaml
    with:
      found: ${{ vars.found }}
      given: ${{ vars.settings.given }}

  control-plane:
    needs: [init]
    uses: ./parts/control-plane-pods.yaml
    with:
      nodes: ${{ vars.found.first_control_plane_nodes }}

  # Only a head start, while the gate waits: ctr knows no credentials, and the kubelet pulls whatever is missing.
  more-images:
    needs: [init]
    hosts: control_plane:workers
    if: vars.me.role != "member" && vars.me.cri_socket.endsWith("containerd.sock")
    name: Start pulling the other images
    env:
      IMAGES: '${{ "control_plane" in host.groups ? "" : vars.images.pause + " " + vars.images.proxy }} ${{ vars.images.utility }}'
    run: |
      for image in $IMAGES; do
        timeout 120 ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d "$image" >/dev/null 2>&1 </dev/null &
      done

  join:
    needs: [control-plane, more-images]
    if: size(vars.found.joiners) > 0
    name: Join the new hosts
    uses: ./parts/install-join.yaml
    with:
      found: ${{ vars.found }}
      etcd_dir: ${{ vars.etcd_dir }}

  nodes:
    needs: [join]
    hosts: control_plane:workers
    uses: ./parts/install-node-extras.yaml

  network:
    needs: [join]
    steps:
      - if: vars.reference_network
        name: Set up the default pod network
        uses: ./parts/install-pod-network.yaml
        with:
          found: ${{ vars.found }}
          subnet: ${{ vars.cluster.networking.podSubnet }}
      # Its pieces may each need the next to become ready, so the nodes are its gate.
      - if: size(params.cni) > 0
        name: Apply your own pod network
        uses: ./parts/install-addons.yaml
        with: {items: "${{ params.cni }}", wait: false}
      - if: vars.has_network
        name: Wait until every node is Ready
        wait: {kind: Node, names: "${{ vars.found.nodes }}"}
        timeout: 10m
      - if: vars.runs_proxy
        name: Wait for kube-proxy on every node
        wait: {kind: Pod, namespace: kube-system, selector: k8s-app=kube-proxy, on_nodes: "${{ vars.found.nodes }}"}
      - if: vars.runs_dns && vars.has_network
        name: Wait for CoreDNS
        wait: {kind: Deployment, namespace: kube-system, name: coredns}
      - if: '!vars.has_network'
        name: Warn that there is no pod network
        note:
          warning: pod_network is none, so no pod network was set up or proved. Nodes are not Ready until they have one.

  node-sync:
    needs: [join]
    if: size(params.node_config) > 0
    uses: node-sync
    with:
      nodes: ${{ vars.found.nodes }}
      control_plane_nodes: ${{ vars.found.control_plane_nodes }}

  addons:
    needs: [network, nodes]
    if: size(params.addons) > 0
    name: Apply the add-ons
    uses: ./parts/install-addons.yaml
    with: {items: "${{ params.addons }}", wait: true}

  proof:
    needs: [addons, node-sync]
    uses: ./parts/install-finish.yaml
    with:
      found: ${{ vars.found }}
      prove: ${{ vars.has_network }}
      changed: >
        ${{ tasks["host-settings"].changed || tasks.runtime.changed || tasks.kubernetes.changed || tasks.init.changed
            || tasks.join.changed || tasks.nodes.changed || tasks.network.changed || tasks["node-sync"].changed
            || tasks.addons.changed }}
