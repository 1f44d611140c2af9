import type { KubeObject } from "../../kube/object.ts";
import { statusOf } from "../fields.ts";
import { pending, type Rule, ready } from "../rule.ts";

export function loadBalancerAddress(object: KubeObject): string | undefined {
  const { loadBalancer } = statusOf<{ loadBalancer: { ingress?: { ip?: string; hostname?: string }[] } }>(object);
  return loadBalancer?.ingress?.map(({ ip, hostname }) => ip || hostname).find(Boolean);
}

export const ingress: Rule = {
  judge(object) {
    const address = loadBalancerAddress(object);
    return address ? ready(`served at ${address}`) : pending("no ingress controller has given it an address");
  },
};
