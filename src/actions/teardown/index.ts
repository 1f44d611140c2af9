import type { Action } from "../../action.ts";
import { answering } from "./answering.ts";
import { canRemove } from "./can-remove.ts";
import { etcdCanLose } from "./etcd-can-lose.ts";
import { poweroff } from "./poweroff.ts";
import { sameCluster } from "./same-cluster.ts";
import { stopControlPlane } from "./stop-components.ts";
import { wipe } from "./wipe.ts";

export const teardownActions: Action[] = [
  answering,
  canRemove,
  etcdCanLose,
  poweroff,
  sameCluster,
  stopControlPlane,
  wipe,
];
