name: after-batch
description: Call the hook, which inherits the parameter batch if it declares one
params:
  after_batch: {type: workflow, description: The hook}
  batch: {type: list, description: The names of the hosts that were just done}
steps:
  - name: After the batch
    uses: ${{ params.after_batch }}
