# Preview: keelhaul plan hello.yaml      Run: keelhaul run hello.yaml
# For completion in an editor: keelhaul schema > keelhaul.schema.json, and take the first # off the next line.
## yaml-language-server: $schema=keelhaul.schema.json
name: hello
description: Writes a message on each worker, then waits for the nodes
params:
  message: {type: string, default: Managed by keelhaul}
tasks:
  message:
    hosts: workers
    parallel: 1
    steps:
      - id: motd
        file: {path: /etc/motd, content: "${{ params.message }}\n", mode: "0644"}
      - if: steps.motd.changed
        run: logger -t keelhaul -- "$TEXT"
        env: {TEXT: "the message on ${{ host.name }} changed"}
  nodes:
    needs: [message]
    wait:
      kind: Node
      count: ${{ size(groups.control_plane) + size(groups.workers) }}
    timeout: 2m
