name: renew-certs
description: Renew the control plane's certificates and restart what uses them, one host at a time
params:
  within_days:
    type: int
    default: 0
    description: Only on hosts where one expires within this many days; 0 renews now
  start_timeout: {type: duration, default: 5m, description: How long a host's components get to come back}

vars:
  found: ${{ tasks.check.hosts[host.name].steps }}
  before: ${{ vars.found.certificates.outputs.certificates.filter(c, c.role == "kubeadm") }}
  pods: >-
    ${{ ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"].filter(name,
          name in vars.found.layout.outputs.components && vars.found.layout.outputs.components[name].runs_as == "pod") }}

tasks:
  check:
    name: Checks
    hosts: control_plane
    keep_going: true
    steps:
      - id: layout
        name: Read the layout
        layout: {}
      - id: certificates
        name: Read the certificates
        certificates: {}
      - id: key
        name: Look for the authority's key
        env: {PKI: "${{ steps.layout.outputs.pki_dir }}"}
        probe: test -s "$PKI/ca.key"
      - name: Check that kubeadm can renew them
        refuse: true
        assert:
          - that: steps.layout.outputs.kind in ["kubeadm", "kubespray"]
            message: ${{ host.name }} has no control plane that kubeadm made.
          - that: steps.key.exit == 0 || steps.layout.outputs.kind == "none"
            message: ${{ host.name }} has no ${{ steps.layout.outputs.pki_dir }}/ca.key, so whoever has that key must issue its certificates.
          - that: '!steps.certificates.outputs.expired.exists(c, c.role != "other")'
            message: Certificates on ${{ host.name }} have expired already. Run `recover`, which renews them with the API down.
      - name: Name the other certificates that expire soon
        each: ${{ steps.certificates.outputs.certificates.filter(c, c.role != "kubeadm" && c.days_left < 30) }}
        note: {warning: "${{ item.path }} on ${{ host.name }} expires at ${{ item.not_after }}, and is not kubeadm's to renew."}

  renew:
    name: Renew
    needs: [check]
    hosts: control_plane
    parallel: 1
    if: params.within_days <= 0 || vars.before.exists(c, c.days_left < params.within_days)
    exclusive: etcd
    steps:
      - uses: ./parts/spare-member.yaml
        with: {etcd: '${{ "etcd" in vars.pods }}'}
      - name: Renew the certificates of ${{ host.name }}
        run: |
          copied=; ! cmp -s /etc/kubernetes/admin.conf /root/.kube/config || copied=yes
          kubeadm certs renew all
          [ -z "$copied" ] || cat /etc/kubernetes/admin.conf >/root/.kube/config
      - id: renewed
        name: Read them again
        certificates: {}
      - id: stale
        name: Compare them
        let: {paths: "${{ vars.before.filter(old, steps.renewed.outputs.certificates.exists(c, c.path == old.path && c.not_after == old.not_after)).map(c, c.path) }}"}
      - name: Check that each is new
        assert: size(steps.stale.outputs.paths) == 0
        message: kubeadm did not renew ${{ steps.stale.outputs.paths.join(", ") }} on ${{ host.name }}. Is the key of its authority missing?
      - name: Restart what uses them
        restart: ${{ vars.pods }}
        quorum: unless-single
        timeout: ${{ params.start_timeout }}
      - name: Wait for the Node
        wait: {kind: Node, name: "${{ host.node }}"}
        timeout: ${{ params.start_timeout }}
      - note:
          fixed: >-
            The certificates of ${{ host.name }} now last until
            ${{ steps.renewed.outputs.certificates.filter(c, c.role == "kubeadm")[0].not_after }}.

  copies:
    name: Note the copies of admin.conf
    needs: [renew]
    if: tasks.renew.changed
    note: {left: "Copies of admin.conf still expire on their old date. Copy it again from a control-plane host."}
