name: reissue-kubelet-certificate
description: Give this host's kubelet a new client certificate, over SSH and with the API down
params:
  signer: {type: string, description: A control-plane host that has the CA's key}

steps:
  - id: issued
    name: Issue the certificate
    at: ${{ params.signer }}
    secret: true
    env: {NODE: "${{ host.node }}"}
    run: |
      pki=/etc/kubernetes/pki; [ -d $pki ] || pki=/etc/kubernetes/ssl
      kubeconfig=$(kubeadm kubeconfig user --org system:nodes --client-name "system:node:$NODE" --config /dev/stdin <<END
      $(kubeadm config print init-defaults | grep -m 1 ^apiVersion)
      kind: ClusterConfiguration
      kubernetesVersion: $(kubeadm version -o short)
      certificatesDir: $pki
      END
      )
      for part in certificate key; do echo "$kubeconfig" | sed -n "s/^ *client-$part-data: //p" | base64 -d; done
  - name: Put it on the host
    file:
      path: /var/lib/kubelet/pki/kubelet-client-reissued.pem
      content: ${{ steps.issued.stdout }}
      mode: "0600"
  - name: Have the kubelet use it, and rotate it from now on
    run: |
      current=/var/lib/kubelet/pki/kubelet-client-current.pem
      ln -sfn /var/lib/kubelet/pki/kubelet-client-reissued.pem $current.new
      mv $current.new $current
      sed -Ei --follow-symlinks "s,client-(certificate|key)-data: .*,client-\1: $current," /etc/kubernetes/kubelet.conf
      systemctl reset-failed kubelet 2>/dev/null || true
      systemctl restart kubelet
  - note: {fixed: "The kubelet's certificate on ${{ host.name }} had expired. It has a new one."}
