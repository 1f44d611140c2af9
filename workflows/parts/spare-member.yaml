name: spare-member
description: Refuse if this host has an etcd member that the rest cannot do without. A single member may have its outage

steps:
  - name: Check that etcd can spare ${{ host.name }}
    if: '"control_plane" in host.groups || "etcd" in host.groups'
    etcd_can_stop: ${{ host.name }}
    quorum: unless-single
