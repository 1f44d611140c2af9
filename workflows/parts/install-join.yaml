name: install-join
description: Join control planes one etcd member at a time, and then all workers at once
params:
  found: {type: map, description: The outputs of `preflight`}
  etcd_dir: {type: string, description: etcd's data folder}
  control_plane_timeout: {type: duration, description: As for install}
vars:
  joins: ${{ params.found.hosts[host.name].role == "join" }}
  token_id: ${{ sha256(run.id).substring(0, 6) }}
steps:
  - uses: ./owe-proof.yaml
  - defer:
      name: Delete the join token
      delete: {kind: Secret, namespace: kube-system, name: "bootstrap-token-${{ vars.token_id }}", wait: false}
  - id: token
    name: Make a join token that lasts 30 minutes
    at: ${{ params.found.source }}
    secret: true
    env: {ID: "${{ vars.token_id }}"}
    # Not `kubeadm token create`, which takes a token only on its command line. A resume gets the same token.
    run: |
      admin() { kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir /dev/null -n kube-system "$@"; }
      secret=$(admin get secret "bootstrap-token-$ID" --ignore-not-found -o 'jsonpath={.data.token-secret}' | base64 -d)
      [ "$secret" ] || secret=$(tr -dc a-z0-9 </dev/urandom | head -c 16)
      admin apply --server-side --validate=false -f - >/dev/null <<END
      apiVersion: v1
      kind: Secret
      type: bootstrap.kubernetes.io/token
      metadata: {name: "bootstrap-token-$ID"}
      stringData:
        token-id: "$ID"
        token-secret: "$secret"
        expiration: "$(date -u -d '30 minutes' +%FT%TZ)"
        usage-bootstrap-authentication: "true"
        auth-extra-groups: system:bootstrappers:kubeadm:default-node-token
      END
      printf %s "$ID.$secret"
  - id: cluster
    name: Read the cluster's address and CA
    at: ${{ params.found.source }}
    probe: |
      sed -n 's/^ *server: /server=/p; s/^ *certificate-authority-data: /ca=/p' /etc/kubernetes/admin.conf
    parse: pairs
    check: true
  - hosts: control_plane
    parallel: 1
    if: vars.joins
    name: Join the control plane
    exclusive: etcd
    steps:
      - id: authorities
        uses: ./read-authorities.yaml
        with: {source: "${{ params.found.source }}"}
      - uses: ./install-join-host.yaml
        with:
          token: ${{ steps.token.stdout }}
          cluster: ${{ steps.cluster.outputs }}
          authorities: ${{ steps.authorities.outputs.archive }}
      - name: Wait until every etcd member is a healthy voter
        etcd_ready: all
        learners: wait
        timeout: ${{ params.control_plane_timeout }}
      - uses: ./control-plane-pods.yaml
        with: {nodes: ["${{ host.node }}"]}
  - hosts: workers
    if: vars.joins
    name: Join the worker
    uses: ./install-join-host.yaml
    with:
      token: ${{ steps.token.stdout }}
      cluster: ${{ steps.cluster.outputs }}
