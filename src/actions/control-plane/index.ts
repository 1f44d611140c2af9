import type { Action } from "../../action.ts";
import { apisReady } from "./apis-ready.ts";
import { approveCsrs } from "./approve-csrs.ts";
import { certificates } from "./certificates.ts";
import { componentsReady } from "./components-ready.ts";
import { etcdCanStop } from "./etcd-can-stop.ts";
import { etcdReady } from "./etcd-ready.ts";
import { etcdRemove } from "./etcd-remove.ts";
import { etcdRepair } from "./etcd-repair.ts";
import { etcdSnapshot } from "./etcd-snapshot.ts";
import { etcdStatus } from "./etcd-status.ts";
import { layout } from "./layout.ts";
import { reboot } from "./reboot.ts";
import { restart } from "./restart.ts";
import { suspend } from "./suspend.ts";
import { unsuspend } from "./unsuspend.ts";

export const controlPlaneActions: Action[] = [
  layout,
  certificates,
  componentsReady,
  restart,
  reboot,
  etcdStatus,
  etcdReady,
  etcdCanStop,
  etcdRepair,
  etcdSnapshot,
  etcdRemove,
  suspend,
  unsuspend,
  apisReady,
  approveCsrs,
];
