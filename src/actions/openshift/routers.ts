import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { ROUTER_LABEL } from "../../diagnosis/causes/router-placement.ts";
import { StepFailed } from "../../errors.ts";
import { conditionIs, counted, namesOf, specOf } from "../../readiness/fields.ts";
import { DEPLOYMENTS, INGRESS_CONTROLLERS, NODES, PODS, SCHEDULERS, SERVICES } from "../../readiness/kinds.ts";
import { isActive, type PodSpec } from "../../readiness/pods.ts";
import { ROUTER_NAMESPACE } from "../../readiness/rules/ingress-controller.ts";
import { read } from "../control-plane/shared.ts";
import { asSchedulable, obstacleOn, routersOf, shortage, unreached } from "./router-rules.ts";
import { survey } from "./survey.ts";

const CONTROLLERS = { ...INGRESS_CONTROLLERS, namespace: "openshift-ingress-operator" };

const shared = {
  controller: z.string().min(1).default("default").describe("The IngressController"),
  load_balancer_reaches_masters: z.boolean().default(false),
};

const nodePlacement = z.strictObject({
  nodeSelector: z.strictObject({ matchLabels: z.record(z.string(), z.string()) }).optional(),
  tolerations: z
    .array(
      z.strictObject({
        key: z.string().optional(),
        operator: z.enum(["Exists", "Equal"]).optional(),
        value: z.string().optional(),
        effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional(),
        tolerationSeconds: z.int().optional(),
      }),
    )
    .optional(),
});

async function surveyRouters(name: string, context: ReadContext) {
  const inNamespace = [DEPLOYMENTS, SERVICES, PODS].map((kind) => ({ ...kind, namespace: ROUTER_NAMESPACE }));
  const objects = await survey(context, [CONTROLLERS, NODES, SCHEDULERS, ...inNamespace]);
  const [controller] = objects.held({ ...CONTROLLERS, name });
  if (controller) return { objects, controller };
  const others = namesOf(objects.held(CONTROLLERS)) || "none";
  throw new StepFailed(`the cluster has no IngressController ${name} (it has: ${others})`);
}

export const routerPlacement = defineAction({
  name: "router_placement",
  input: z.strictObject({
    router_placement: z
      .strictObject({
        ...shared,
        masters_schedulable: z.boolean().default(false),
        node_placement: nodePlacement.default({}),
        replicas: z.int().min(0).default(0).describe("0: as it is"),
      })
      .describe("Fails unless the routers can be placed and reached, once these changes are made"),
  }),
  needs: () => ["cluster"],
  describe: ({ router_placement: { controller } }) => ({ summary: `find room for the routers of ${controller}` }),
  async inspect({ router_placement: wanted }, context) {
    const { objects, controller } = await surveyRouters(wanted.controller, context);
    const placement = Object.keys(wanted.node_placement).length > 0 ? wanted.node_placement : undefined;
    const routers = routersOf(controller, objects, { replicas: wanted.replicas || undefined, placement });
    const opened =
      wanted.masters_schedulable ||
      objects.held(SCHEDULERS).some((one) => specOf<{ mastersSchedulable: boolean }>(one).mastersSchedulable);
    const all = objects.held(NODES);
    const nodes = opened ? all.map(asSchedulable) : all;
    const room = nodes.filter((node) => !obstacleOn(node, routers));
    const subject = `The routers of IngressController ${wanted.controller}`;
    const lack = shortage(nodes, routers);
    if (lack) {
      const withMasters = all.map(asSchedulable);
      const masters = withMasters.filter((node) => !obstacleOn(node, routers));
      const caveat = unreached(controller, masters, objects, wanted.load_balancer_reaches_masters);
      const cures = [
        "add a node",
        !caveat && !shortage(withMasters, routers) && "set masters_schedulable=true",
        room.length > 0 && `set replicas=${room.length}`,
        "set node_placement",
      ];
      const text = `${subject} cannot be placed: ${lack}. To cure it, ${cures.filter(Boolean).join(", or ")}.`;
      throw new StepFailed(caveat ? `${text}\nMasters are no cure here: ${caveat}` : text, { reason: "assertion" });
    }
    const cut = unreached(controller, room, objects, wanted.load_balancer_reaches_masters);
    if (cut) throw new StepFailed(`${subject} can be placed, but ${cut}`, { reason: "assertion" });
    context.note({
      kind: "info",
      text: `${subject} can be placed: ${counted(routers.replicas, "router")}, with room on ${namesOf(room)}.`,
    });
    const { replicas, nodeSelector, tolerations } = routers;
    return read({
      replicas,
      node_selector: nodeSelector,
      tolerations,
      nodes: room.map(({ metadata }) => metadata.name),
    });
  },
});

export const routersReached = defineAction({
  name: "routers_reached",
  input: z.strictObject({
    routers_reached: z.strictObject(shared).describe("Fails if a cloud load balancer leaves out every running router"),
  }),
  needs: () => ["cluster"],
  describe: ({ routers_reached: { controller } }) => ({
    summary: `check that traffic can reach the routers of ${controller}`,
  }),
  async inspect({ routers_reached: wanted }, context) {
    const { objects, controller } = await surveyRouters(wanted.controller, context);
    const hosts = objects
      .held({ ...PODS, namespace: ROUTER_NAMESPACE, selector: `${ROUTER_LABEL}=${wanted.controller}` })
      .filter((pod) => isActive(pod) && conditionIs(pod, "Ready", "True"))
      .flatMap((pod) => objects.held({ ...NODES, name: specOf<PodSpec>(pod).nodeName }));
    const cutOff = (nodes: typeof hosts) => unreached(controller, nodes, objects, wanted.load_balancer_reaches_masters);
    const cut = cutOff(hosts);
    if (cut) throw new StepFailed(`The routers run, but ${cut}`, { reason: "assertion" });
    const idle = hosts.filter((node) => cutOff([node]));
    if (idle.length > 0) {
      context.note({
        kind: "warning",
        text: `The cloud load balancer may send nothing to the routers on ${namesOf(idle)}.`,
      });
    }
    return read({ nodes: hosts.map(({ metadata }) => metadata.name) });
  },
});
