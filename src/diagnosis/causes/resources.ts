import { specOf } from "../../readiness/fields.ts";
import type { PodSpec } from "../../readiness/pods.ts";
import type { Cause } from "../lead.ts";
import { unplacedPods } from "../placement.ts";
import { schedulingLead } from "./scheduling.ts";

export const resources: Cause = (scene) =>
  unplacedPods(scene, "resources").map((unplaced) =>
    schedulingLead("insufficient-resources", unplaced, scene, () => {
      const { containers = [] } = specOf<PodSpec>(unplaced.pod);
      const lacking = [...unplaced.message.matchAll(/Insufficient ([\w./-]*\w)/g)].map(([, name = ""]) => {
        const requests = containers.flatMap((container) => container.resources?.requests?.[name] ?? []);
        return requests.length > 0 ? `${name} (it asks for ${requests.join(" + ")})` : name;
      });
      return {
        why:
          lacking.length > 0
            ? `none has enough free ${lacking.join(" and ")}`
            : "they all hold as many pods as they may",
      };
    }),
  );
