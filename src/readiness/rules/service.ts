import { backendQueries, endpointTrouble, type ServiceSpec } from "../backends.ts";
import { specOf } from "../fields.ts";
import { pending, type Rule, ready } from "../rule.ts";
import { loadBalancerAddress } from "./ingress.ts";

export const service: Rule = {
  related: ({ metadata }) => backendQueries(metadata.namespace ?? "default").filter(({ kind }) => kind !== "Service"),
  judge(object, around) {
    const { name, namespace = "default" } = object.metadata;
    const { type = "ClusterIP" } = specOf<ServiceSpec>(object);
    const address = loadBalancerAddress(object);
    if (type === "LoadBalancer" && !address) return pending("its load balancer has no address yet");
    const trouble = endpointTrouble({ namespace, name }, object, around);
    return trouble ? pending(`it ${trouble}`) : ready(address ? `served at ${address}` : `${type} service`);
  },
};
