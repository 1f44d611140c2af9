name: read-authorities
description: Read what all control planes share, the three CAs and the service accounts' key, into memory
params:
  source: {type: string, description: The control plane that has them}
steps:
  - id: read
    name: Read the certificate authorities
    at: ${{ params.source }}
    secret: true
    check: true
    probe: |
      cd /etc/kubernetes/pki
      set -- ca.crt ca.key front-proxy-ca.crt front-proxy-ca.key etcd/ca.crt etcd/ca.key sa.key sa.pub
      ls "$@" >/dev/null
      tar -cz "$@" | base64 -w0
outputs:
  archive: ${{ steps.read.stdout }}
