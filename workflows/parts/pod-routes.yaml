name: pod-routes
description: Set this host's routes to the other nodes' pods
params:
  subnet: {type: string, description: The addresses of all pods}
  routes: {type: string, description: "A line for each node: its pods' range and its address"}
steps:
  - name: List every node's range
    file:
      path: /etc/keelhaul/pod-routes
      content: |
        ${{ params.subnet }}
        ${{ params.routes }}
  - name: Set the routes now
    unless: keelhaul-pod-network check
    run: |
      systemctl enable -q --no-reload keelhaul-pod-network
      keelhaul-pod-network start
