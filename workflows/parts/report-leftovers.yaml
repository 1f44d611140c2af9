name: report-leftovers
description: Approve the last certificate requests, and say what is still wrong but blocks nothing
params:
  nodes: {type: list, default: [], description: "The known nodes; if empty, the inventory's, or else the cluster's Nodes"}

tasks:
  requests:
    steps:
      - id: last
        uses: ./approve-node-requests.yaml
      - each: ${{ steps.last.outputs.left }}
        note: {left: "Certificate request ${{ item.name }} is not approved: ${{ item.reason }}"}
  apis:
    steps:
      - id: apis
        name: Ask each aggregated API
        dead_apis: {patience: 5s}
      - each: ${{ steps.apis.outputs.dead }}
        note: {left: "APIService ${{ item.name }} blocks nothing and is left in place, but ${{ item.reason }}"}
  webhooks:
    steps:
      - id: hooks
        name: Look for webhooks without a backend
        dead_webhooks: {}
      - each: ${{ steps.hooks.outputs.dead }}
        note: {left: "Webhook ${{ item.name }} fails closed, and ${{ item.reason }}"}
