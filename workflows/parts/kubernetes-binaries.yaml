name: kubernetes-binaries
description: Put Kubernetes programs of one version on this host, verified. Nothing is restarted
params:
  kubernetes_version: {type: version, description: The release}
  kubernetes_mirror: {type: string, default: "https://dl.k8s.io", description: A site with the layout of dl.k8s.io}
  programs: {type: list, default: [kubeadm, kubelet, kubectl], description: Which programs}
  directory: {type: string, default: /usr/local/bin, description: Where they go}
vars:
  url: ${{ params.kubernetes_mirror }}/release/v${{ params.kubernetes_version }}/bin/linux/${{ host.facts.arch }}/${{ item }}
steps:
  - name: Download ${{ item }} ${{ params.kubernetes_version }}
    each: ${{ params.programs }}
    download:
      url: ${{ vars.url }}
      checksum_url: ${{ vars.url }}.sha256
      path: ${{ params.directory }}/${{ item }}
      mode: "0755"
