name: backup
description: Save a verified snapshot of etcd, and the control plane's keys and settings, on this machine
params:
  backup_dir:
    type: string
    paths: true
    default: ""
    description: Each backup is a new folder in this one. The default is backups in the state folder

vars:
  folder: '${{ params.backup_dir == "" ? run.state_dir + "/backups" : params.backup_dir }}/${{ run.id }}'

tasks:
  save:
    name: Save the backup
    backup: ${{ vars.folder }}

outputs:
  backup: ${{ tasks.save.outputs.path }}
