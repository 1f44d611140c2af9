import type { KubeObject } from "../kube/object.ts";
import { describeAge, specOf } from "../readiness/fields.ts";
import { LEASES, PODS } from "../readiness/kinds.ts";
import { expiredFor, type LeaseSpec } from "../readiness/leases.ts";
import { containersOf } from "../readiness/pods.ts";
import { crashOf, type PodContainer } from "./containers.ts";
import type { Scene } from "./scene.ts";

export type Component = "kube-controller-manager" | "kube-scheduler";

export interface Outage {
  /** Its static pods, each with the container that runs it. */
  instances: PodContainer[];
  crashing: PodContainer[];
  /** How we know that it is down. */
  proof: string;
}

/** OpenShift 3 runs both components in `master-controllers-NODE`. */
function instancesOf(component: Component, namespaces: string[], scene: Scene): PodContainer[] {
  const isInstance = ({ metadata }: KubeObject) =>
    new RegExp(`^((openshift-)?${component}|master-controllers)-(?!guard-)`).test(metadata.name);
  return namespaces
    .flatMap((namespace) => scene.objects.held({ ...PODS, namespace }).filter(isInstance))
    .flatMap((pod) => {
      const container = containersOf(pod).find(({ name }) => name === component || name === "controllers");
      return { pod, container: container ?? containersOf(pod).at(-1) ?? { name: component } };
    });
}

/**
 * Undefined unless the component is shown to be down. Either sign is enough: its pods' status may be
 * from before a power cut, and one that dies just after each election keeps its lease fresh.
 * No lease at all is no sign, since a single instance may run without an election.
 */
export function outageOf(component: Component, scene: Scene): Outage | undefined {
  const namespaces = ["kube-system", `openshift-${component}`];
  const instances = instancesOf(component, namespaces, scene);
  const crashing = instances.filter(({ container }) => crashOf(container));
  const leases = namespaces.flatMap((namespace) => scene.find(LEASES, namespace, component) ?? []);
  const [lease] = leases;
  const ages = leases.flatMap((one) => expiredFor(one, scene.objects.now) ?? []);
  if (lease && ages.length === leases.length) {
    const holder = specOf<LeaseSpec>(lease).holderIdentity || "nobody";
    const proof = `its lease, held by ${holder}, was last renewed ${describeAge(Math.min(...ages))} ago`;
    return { instances, crashing, proof };
  }
  const isDown = crashing.length > 0 && instances.every(({ pod }) => !scene.isReady(pod));
  return isDown ? { instances, crashing, proof: "its pods keep crashing, and none is ready" } : undefined;
}
