name: static-pods
description: Write the user's static pods on this control plane
params:
  static_pods: {type: list, paths: true, default: [], description: As for install}
steps:
  - name: Write the static pod
    each: ${{ params.static_pods }}
    file:
      path: /etc/kubernetes/manifests/${{ item.substring(item.lastIndexOf("/") + 1) }}
      template: ${{ item }}
