name: install-kubernetes
description: Put Kubernetes' programs, the kubelet's unit and kubeadm's configuration on a host that is no member yet
params:
  me: {type: map, description: What `preflight` found of this host}
  settings: {type: map, description: The outputs of kubeadm-settings.yaml}
  endpoint: {type: string, description: The API's address}
  kubernetes_version: {type: version, description: As for install}
  kubernetes_mirror: {type: string, description: As for install}
  ignore_preflight_errors: {type: list, description: As for install}
vars:
  control_plane: ${{ "control_plane" in host.groups }}
  # With no workers, the control planes run the workloads.
  taints: >
    ${{ (vars.control_plane && size(groups.workers) > 0
          ? [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}] : []) + steps.own.outputs.taints }}
steps:
  - id: own
    uses: ./node-taints.yaml
  - uses: ./kubernetes-binaries.yaml
    with:
      programs: '${{ vars.control_plane ? ["kubeadm", "kubelet", "kubectl"] : ["kubeadm", "kubelet"] }}'
  - name: Write the kubelet's unit
    file: {path: /etc/systemd/system/kubelet.service, template: ../files/kubelet.service}
  - name: Start the kubelet with kubeadm's settings
    file: {path: /etc/systemd/system/kubelet.service.d/10-kubeadm.conf, template: ../files/kubelet-kubeadm.conf}
  - name: Start the kubelet at boot
    unless: systemctl is-enabled -q kubelet
    run: systemctl enable -q kubelet
  - uses: ./kubeadm-patches.yaml
    with: {patches: "${{ params.settings.patches }}"}
  - if: vars.control_plane
    name: Write the configuration for kubeadm init
    file:
      path: /etc/kubernetes/kubeadm-init.yaml
      content: |
        apiVersion: kubeadm.k8s.io/v1beta4
        kind: InitConfiguration
        # kubeadm insists on making a token. Joins use another.
        bootstrapTokens: [{ttl: 1s}]
        localAPIEndpoint: {advertiseAddress: "${{ params.me.address }}"}
        patches: {directory: /etc/kubernetes/patches}
        nodeRegistration:
          name: "${{ host.node }}"
          criSocket: "${{ params.me.cri_socket }}"
          kubeletExtraArgs: [{name: node-ip, value: "${{ params.me.address }}"}]
          taints: ${{ toJson(vars.taints) }}
          ignorePreflightErrors: ${{ toJson(params.ignore_preflight_errors) }}
          imagePullSerial: false
        ---
        ${{ toYaml(merge(params.settings.cluster, {"controlPlaneEndpoint": params.endpoint})) }}---
        ${{ toYaml(params.settings.kubelet) }}---
        ${{ toYaml(params.settings.kube_proxy) }}
  - if: '!vars.control_plane || params.me.role == "join"'
    name: Write the configuration for kubeadm join
    file:
      path: /etc/kubernetes/kubeadm-join.yaml
      content: |
        apiVersion: kubeadm.k8s.io/v1beta4
        kind: JoinConfiguration
        # This file has the CA to trust and the token, and lasts as long as the join.
        discovery: {file: {kubeConfigPath: /run/keelhaul-join.conf}}
        controlPlane: ${{ vars.control_plane ? toJson({"localAPIEndpoint": {"advertiseAddress": params.me.address} }) : "null" }}
        patches: {directory: /etc/kubernetes/patches}
        nodeRegistration:
          name: "${{ host.node }}"
          criSocket: "${{ params.me.cri_socket }}"
          kubeletExtraArgs: [{name: node-ip, value: "${{ params.me.address }}"}]
          taints: ${{ toJson(vars.taints) }}
          ignorePreflightErrors: ${{ toJson(params.ignore_preflight_errors) }}
          imagePullSerial: false
