import type { Action } from "../../action.ts";
import { clusterReady } from "./cluster-ready.ts";
import { evacuate } from "./evacuate.ts";
import { kubeletConfig } from "./kubelet-config.ts";
import { kubeletConfigsReady } from "./kubelet-configs-ready.ts";
import { kubeletSuffixes } from "./kubelet-suffixes.ts";
import { onNodes } from "./on-nodes.ts";
import { releaseAccepted, requestRelease } from "./release.ts";
import { routerPlacement, routersReached } from "./routers.ts";
import { upgradeCheck } from "./upgrade-check.ts";

export const openshiftActions: Action[] = [
  clusterReady,
  upgradeCheck,
  requestRelease,
  releaseAccepted,
  routerPlacement,
  routersReached,
  kubeletSuffixes,
  kubeletConfig,
  kubeletConfigsReady,
  evacuate,
  onNodes,
];
