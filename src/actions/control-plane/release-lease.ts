import { z } from "zod";
import { defineAction } from "../../action.ts";
import { instancesOfComponent, isHolderGone, readLease } from "../../control-plane/leader.ts";
import { Api } from "../../kube/api.ts";
import { hasStatus } from "../../kube/errors.ts";
import type { KubeObject } from "../../kube/object.ts";
import { selectionOf } from "../../kube/paths.ts";

const input = z.strictObject({
  release_lease: z
    .enum(["kube-controller-manager", "kube-scheduler"])
    .describe("Frees its lease if the holder is gone"),
});

export const releaseLease = defineAction<z.infer<typeof input>, KubeObject>({
  name: "release_lease",
  input,
  needs: () => ["cluster"],
  describe: ({ release_lease: name }) => ({ summary: `free the lease of ${name}, whose holder is gone` }),
  async inspect({ release_lease: name }, context) {
    const [lease, pods] = await Promise.all([readLease(context, name), instancesOfComponent(context, name)]);
    if (!lease || !isHolderGone(lease, pods, context.kube.now())) return { state: "right" };
    return { state: "change", change: {}, data: lease };
  },
  async apply(_input, lease, context) {
    const release = { metadata: { resourceVersion: lease.metadata.resourceVersion }, spec: { holderIdentity: "" } };
    await new Api(context).patch(selectionOf(lease), release).catch((error: unknown) => {
      // Someone has taken it since.
      if (!hasStatus(error, 409)) throw error;
    });
  },
});
