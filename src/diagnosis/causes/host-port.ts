import { specOf } from "../../readiness/fields.ts";
import type { PodSpec } from "../../readiness/pods.ts";
import type { Cause } from "../lead.ts";
import { unplacedPods } from "../placement.ts";
import { explainOnePerNode } from "./anti-affinity.ts";
import { schedulingLead } from "./scheduling.ts";

export const hostPort: Cause = (scene) =>
  unplacedPods(scene, "ports").map((unplaced) =>
    schedulingLead("host-port", unplaced, scene, (workload) => {
      const ports = (specOf<PodSpec>(unplaced.pod).containers ?? []).flatMap((container) => container.ports ?? []);
      const numbers = ports.flatMap((port) => port.hostPort ?? []).join(" or ");
      return explainOnePerNode(`host port ${numbers} is taken on every node that it may use`, workload);
    }),
  );
