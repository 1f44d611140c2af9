import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { freeLease, leaseLeftBy } from "../../control-plane/dead-leader.ts";
import { readLayout } from "../../control-plane/layout.ts";
import { instancesOfComponent, isHolderGone, readLease } from "../../control-plane/leader.ts";
import type { KubeObject } from "../../kube/object.ts";

const input = z.strictObject({
  release_lease: z
    .enum(["kube-controller-manager", "kube-scheduler"])
    .describe("Frees its lease if the holder is gone"),
  from_host: z
    .boolean()
    .default(false)
    .describe("Asks the step's host whether a holder there has ended, so the lease need not have run out"),
});

async function askCluster(context: ReadContext, name: string): Promise<KubeObject | undefined> {
  const [lease, pods] = await Promise.all([readLease(context, name), instancesOfComponent(context, name)]);
  return lease && isHolderGone(lease, pods, context.kube.now()) ? lease : undefined;
}

async function askHost(context: ReadContext, name: string): Promise<KubeObject | undefined> {
  const component = (await readLayout(context.shell, context.signal)).components[name];
  return component && leaseLeftBy(context, component);
}

export const releaseLease = defineAction<z.infer<typeof input>, KubeObject>({
  name: "release_lease",
  input,
  needs: (step) => (step.from_host ? ["host", "cluster"] : ["cluster"]),
  describe: ({ release_lease: name }) => ({ summary: `free the lease of ${name}, whose holder is gone` }),
  async inspect({ release_lease: name, from_host }, context) {
    const lease = await (from_host ? askHost : askCluster)(context, name);
    return lease ? { state: "change", change: {}, data: lease } : { state: "right" };
  },
  apply: (_input, lease, context) => freeLease(context, lease),
});
