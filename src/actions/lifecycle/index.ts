import type { Action } from "../../action.ts";
import { apiServersAt } from "./api-servers-at.ts";
import { canDrain } from "./can-drain.ts";
import { cordon } from "./cordon.ts";
import { drain } from "./drain.ts";
import { manifestsCheck } from "./manifests-check.ts";
import { nodeCheck } from "./node-check.ts";
import { restoreKubelet } from "./restore-kubelet.ts";
import { restoreManifests } from "./restore-manifests.ts";
import { storeSettings } from "./store-settings.ts";
import { swapKubelet } from "./swap-kubelet.ts";
import { swapManifests } from "./swap-manifests.ts";
import { uncordon } from "./uncordon.ts";
import { clusterCheck } from "./cluster-check.ts";

export const lifecycleActions: Action[] = [
  drain,
  cordon,
  uncordon,
  canDrain,
  clusterCheck,
  nodeCheck,
  manifestsCheck,
  swapManifests,
  restoreManifests,
  apiServersAt,
  swapKubelet,
  restoreKubelet,
  storeSettings,
];
