import { hostCauses } from "../host/index.ts";
import type { Cause } from "../lead.ts";
import { antiAffinity } from "./anti-affinity.ts";
import { apiServiceDown } from "./api-service-down.ts";
import { blockingBudget } from "./blocking-budget.ts";
import { certificateRequests } from "./certificate-requests.ts";
import { crashLoop } from "./crash-loop.ts";
import { discoveryDeadlock } from "./discovery-deadlock.ts";
import { failingProbe } from "./failing-probe.ts";
import { hostPort } from "./host-port.ts";
import { imagePull } from "./image-pull.ts";
import { kubeletConfigFailure, kubeletConfigSuffix } from "./kubelet-config.ts";
import { missingConfig } from "./missing-config.ts";
import { namespaceNodeSelector } from "./namespace-node-selector.ts";
import { namespaceTerminating } from "./namespace-terminating.ts";
import { noControllerManager, noScheduler } from "./no-leader.ts";
import { nodeNotReady } from "./node-not-ready.ts";
import { nodeSelector } from "./node-selector.ts";
import { outOfMemory } from "./out-of-memory.ts";
import { podNetwork } from "./pod-network.ts";
import { degradedPool, pausedPool, updatingNode } from "./pool.ts";
import { podsRefused } from "./pods-refused.ts";
import { resources } from "./resources.ts";
import { routerLoadBalancer } from "./router-load-balancer.ts";
import { routerPlacement } from "./router-placement.ts";
import { serviceWithoutEndpoints } from "./service-without-endpoints.ts";
import { taints } from "./taints.ts";
import { unboundVolume } from "./unbound-volume.ts";
import { webhookWithoutBackend } from "./webhook-without-backend.ts";

/** From the deepest layer up. Findings come in this order, and an object goes to the first cause that claims it. */
export const CAUSES: Cause[] = [
  hostCauses,
  discoveryDeadlock,
  noControllerManager,
  noScheduler,
  namespaceNodeSelector,
  kubeletConfigSuffix,
  routerPlacement,
  routerLoadBalancer,
  certificateRequests,
  podNetwork,
  nodeNotReady,
  webhookWithoutBackend,
  podsRefused,
  unboundVolume,
  antiAffinity,
  resources,
  hostPort,
  nodeSelector,
  taints,
  imagePull,
  missingConfig,
  outOfMemory,
  failingProbe,
  crashLoop,
  apiServiceDown,
  serviceWithoutEndpoints,
  namespaceTerminating,
  kubeletConfigFailure,
  blockingBudget,
  pausedPool,
  degradedPool,
  updatingNode,
];
