name: install-addons
description: Apply manifests and install charts, in order
params:
  items: {type: list, description: "Each a file, a folder, a URL, or the input of `helm`"}
  wait: {type: bool, description: Each must be ready before the next}
steps:
  - each: ${{ params.items }}
    name: Add-ons
    timeout: 10m
    steps:
      - if: type(item) == string
        name: Apply the manifests
        apply: {from: "${{ item }}", template: false, wait: "${{ params.wait }}"}
      - if: type(item) != string
        name: Install the chart
        helm: '${{ merge({"wait": params.wait}, item) }}'
