name: approve-node-requests
description: Approve known nodes' certificate requests in rounds, until their kubelets are signed in
params:
  nodes: {type: list, default: [], description: "The known nodes; if empty, the inventory's, or else the cluster's Nodes"}
  patience: {type: duration, default: 0s, description: How long to go on while a known node is not signed in}
  quiet: {type: duration, default: 3s, description: The rounds end when no new request has come for this long}

steps:
  - id: requests
    name: Approve the nodes' certificate requests
    approve_csrs: {nodes: "${{ params.nodes }}", patience: "${{ params.patience }}", quiet: "${{ params.quiet }}"}
  - if: steps.requests.changed
    note: {fixed: 'Approved the certificate requests of ${{ steps.requests.outputs.approved.map(r, r.node).distinct().join(", ") }}.'}

outputs:
  left: ${{ steps.requests.outputs.left }}
