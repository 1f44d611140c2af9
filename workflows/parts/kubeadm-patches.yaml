name: kubeadm-patches
description: Write this host's kubeadm patches to /etc/kubernetes/patches. Nothing is restarted
params:
  patches: {type: map, description: Text by file name}
steps:
  - name: Make the folder for kubeadm's patches
    file: {path: /etc/kubernetes/patches, directory: true}
  - name: Write kubeadm's patch
    each: ${{ params.patches.keys().filter(name, "control_plane" in host.groups || name.startsWith("kubeletconfiguration")) }}
    file:
      path: /etc/kubernetes/patches/${{ item }}
      content: ${{ params.patches[item] }}
