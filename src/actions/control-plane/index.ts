import type { Action } from "../../action.ts";
import { apiCanStop } from "./api-can-stop.ts";
import { apisReady } from "./apis-ready.ts";
import { approveCsrs } from "./approve-csrs.ts";
import { backendsReady } from "./backends-ready.ts";
import { certificates } from "./certificates.ts";
import { componentsReady } from "./components-ready.ts";
import { deadApis } from "./dead-apis.ts";
import { deadWebhooks } from "./dead-webhooks.ts";
import { etcdCanStop } from "./etcd-can-stop.ts";
import { etcdReady } from "./etcd-ready.ts";
import { etcdRemove } from "./etcd-remove.ts";
import { etcdRepair } from "./etcd-repair.ts";
import { etcdSnapshot } from "./etcd-snapshot.ts";
import { etcdStatus } from "./etcd-status.ts";
import { layout } from "./layout.ts";
import { majorityUp } from "./majority-up.ts";
import { reboot } from "./reboot.ts";
import { releaseLease } from "./release-lease.ts";
import { restart } from "./restart.ts";
import { suspend } from "./suspend.ts";
import { unsuspend } from "./unsuspend.ts";
import { workloadsReady } from "./workloads-ready.ts";

export const controlPlaneActions: Action[] = [
  layout,
  certificates,
  componentsReady,
  restart,
  reboot,
  etcdStatus,
  etcdReady,
  etcdCanStop,
  apiCanStop,
  etcdRepair,
  etcdSnapshot,
  etcdRemove,
  suspend,
  unsuspend,
  apisReady,
  approveCsrs,
  backendsReady,
  deadApis,
  deadWebhooks,
  majorityUp,
  releaseLease,
  workloadsReady,
];
