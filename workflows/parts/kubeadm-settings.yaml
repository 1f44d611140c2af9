name: kubeadm-settings
description: Work out the kubeadm, kubelet and kube-proxy configuration from the user's settings. Contacts nothing
# An empty value means "not set", so that `given` can be laid over a cluster that something else installed.
params:
  kubernetes_version: {type: version, description: The release}
  cluster_name: {type: string, default: "", description: The cluster's name in kubeconfigs}
  control_plane_endpoint: {type: string, default: "", description: "The API's address, as host:port"}
  image_repository: {type: string, default: "", description: Where the control plane's images come from}
  pod_subnet: {type: string, default: "", description: The addresses of pods}
  service_subnet: {type: string, default: "", description: The addresses of Services}
  certificate_names: {type: list, default: [], description: More names and addresses for the API's certificate}
  kubeadm_config: {type: map, default: {}, description: Fields of kubeadm's ClusterConfiguration (v1beta4)}
  kubelet_config: {type: map, default: {}, description: Fields of the KubeletConfiguration}
  kube_proxy_config: {type: map, default: {}, description: Fields of the KubeProxyConfiguration}
  kubeadm_patches: {type: map, default: {}, description: "kubeadm patches by file name, each as text or as data"}
vars:
  names: ${{ (params.certificate_names + params.kubeadm_config.?apiServer.?certSANs.orValue([])).distinct() }}
  shorthand:
    - '${{ params.cluster_name == "" ? {} : {"clusterName": params.cluster_name} }}'
    - '${{ params.control_plane_endpoint == "" ? {} : {"controlPlaneEndpoint": params.control_plane_endpoint} }}'
    - '${{ params.image_repository == "" ? {} : {"imageRepository": params.image_repository} }}'
    - '${{ params.pod_subnet == "" ? {} : {"networking": {"podSubnet": params.pod_subnet} } }}'
    - '${{ params.service_subnet == "" ? {} : {"networking": {"serviceSubnet": params.service_subnet} } }}'
  given: >
    ${{ cel.bind(s, vars.shorthand, merge(
          merge(merge(merge(merge(merge(s[0], s[1]), s[2]), s[3]), s[4]), params.kubeadm_config),
          size(vars.names) == 0 ? {} : {"apiServer": {"certSANs": vars.names} })) }}
  defaults:
    apiVersion: kubeadm.k8s.io/v1beta4
    kind: ClusterConfiguration
    imageRepository: registry.k8s.io
    networking: {podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/12}
  # kubeadm's probes first look after 10 s, and then every 10 s. These allow the same four minutes.
  startup_probe: {initialDelaySeconds: 0, periodSeconds: 1, failureThreshold: 240}
  own_patches: >
    ${{ toMap(["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"].map(name,
          [name + "+strategic.yaml", toYaml({"spec": {"containers": [{"name": name, "startupProbe": vars.startup_probe}]} })])) }}
  given_patches: >
    ${{ toMap(params.kubeadm_patches.keys().map(name, cel.bind(patch, params.kubeadm_patches[name],
          [name, type(patch) == string ? patch : name.endsWith(".json") ? toJson(patch) : toYaml(patch)]))) }}
steps:
  - name: Check the settings
    assert:
      - that: params.kubernetes_version.matches("^\\d+\\.\\d+\\.\\d+")
        message: kubernetes_version is ${{ params.kubernetes_version }}; give all three numbers, such as 1.34.3
      - that: '!has(params.kubeadm_config.kubernetesVersion)'
        message: kubeadm_config has kubernetesVersion; set kubernetes_version instead
      - that: >
          params.kubeadm_patches.keys().all(name, name.matches(
            "^(etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kubeletconfiguration|corednsdeployment)[\\w.-]*(\\+(strategic|merge|json))?\\.(yaml|json)$"))
        message: >
          kubeadm would ignore a name in kubeadm_patches (${{ params.kubeadm_patches.keys().join(", ") }}).
          Each is TARGET[SUFFIX][+TYPE].yaml or .json, such as kube-apiserver1+strategic.yaml
outputs:
  # Whole documents, for a new cluster.
  cluster: '${{ merge(merge(vars.defaults, vars.given), {"kubernetesVersion": "v" + params.kubernetes_version}) }}'
  kubelet: '${{ merge({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}, params.kubelet_config) }}'
  kube_proxy: '${{ merge({"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"}, params.kube_proxy_config) }}'
  # Text by file name, for kubeadm-patches.yaml.
  patches: ${{ merge(vars.own_patches, vars.given_patches) }}
  # Only what the user set, for record-settings.yaml.
  given:
    cluster: ${{ vars.given }}
    kubelet: ${{ params.kubelet_config }}
    kube_proxy: ${{ params.kube_proxy_config }}
    patches: ${{ vars.given_patches }}
