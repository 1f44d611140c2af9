name: openshift/kubelet-config
description: Apply a KubeletConfig and wait until its pool has rolled it out, or find and repair a bad suffix
params:
  pool: {type: string, default: worker, description: The MachineConfigPool}
  settings: {type: map, default: {}, description: "The kubelet's settings, such as {maxPods: 300}"}
  config_name: {type: string, default: "", description: The KubeletConfig's name; POOL-kubelet if empty}
  file: {type: string, default: "", paths: true, description: "KubeletConfig manifests to apply, instead of pool, settings and config_name"}
  force: {type: bool, default: false, description: Take over fields that another tool has set}
  repair: {type: bool, default: false, confirm: true, description: "Repair suffixes that are not numbers; the pool's nodes reboot"}
  rollout_timeout: {type: duration, default: 4h, description: How long the pools may take}

vars:
  has_config: ${{ params.file != "" || size(params.settings) > 0 }}
  applied: "${{ vars.has_config ? tasks.config.outputs.names : [] }}"
  awaited: ${{ vars.applied + tasks.suffixes.outputs.names }}

tasks:
  parameters:
    name: Check the parameters
    assert: params.file == "" || size(params.settings) == 0
    message: Give file or settings, and not both.

  suffixes:
    name: Check the suffix of each KubeletConfig
    needs: [parameters]
    kubelet_suffixes: {repair: "${{ params.repair }}"}

  config:
    name: Apply the KubeletConfig
    needs: [suffixes]
    if: vars.has_config
    kubelet_config:
      file: ${{ params.file }}
      pool: ${{ params.pool }}
      name: ${{ params.config_name }}
      settings: ${{ params.settings }}
      force: ${{ params.force }}

  rollout:
    name: Roll it out
    needs: [config]
    if: size(vars.awaited) > 0
    steps:
      - name: Wait until every node has a render that holds it
        kubelet_configs_ready: {names: "${{ vars.awaited }}", in_effect: "${{ vars.applied }}"}
        timeout: ${{ params.rollout_timeout }}
      - if: tasks.suffixes.changed
        note: {fixed: 'The suffix is repaired, and ${{ tasks.suffixes.outputs.names.join(", ") }} rolled out.'}
