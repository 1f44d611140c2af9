name: spare-member
description: Refuse if the rest cannot do without this host's etcd member or API server. A single one may have its outage
params:
  etcd: {type: bool, default: true, description: Its etcd member is about to stop too}

steps:
  - name: Check that etcd can spare ${{ host.name }}
    if: params.etcd && ("control_plane" in host.groups || "etcd" in host.groups)
    etcd_can_stop: ${{ host.name }}
    quorum: unless-single
  - name: Check that another API server serves
    if: '"control_plane" in host.groups'
    api_can_stop: {}
