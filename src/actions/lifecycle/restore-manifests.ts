import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { awaitHealthy, faultOf } from "../../control-plane/health.ts";
import { COMPONENTS, type Layout } from "../../control-plane/types.ts";
import { differs, imageOf } from "../../upgrade/assessment.ts";
import { type ControlPlaneHost, readControlPlaneHost } from "../../upgrade/control-plane-host.ts";
import { letClientsIn } from "../../upgrade/endpoint.ts";
import { tagOf } from "../../upgrade/render.ts";
import { restartsWith } from "../../upgrade/restarts.ts";
import { closeSwap, filesKey, putBack, restartFromFiles } from "../../upgrade/swap.ts";
import { noInput } from "../control-plane/shared.ts";

/** etcd cannot always go back to an older version, and a healthy member has no need to go through another restart. */
async function keepsEtcd({ shell, signal }: ReadContext, { layout, manifests, before }: ControlPlaneHost) {
  const { etcd } = layout.components;
  const minorOf = (image: string) => /^v?\d+\.\d+/.exec(tagOf(image))?.[0];
  if (!etcd || minorOf(imageOf(manifests, "etcd")) === minorOf(imageOf(before, "etcd"))) return false;
  return (await faultOf(shell, layout, etcd, signal)) === undefined;
}

export const restoreManifests = defineAction<unknown, { layout: Layout; changed: string[]; restarts: string[] }>({
  name: "restore_manifests",
  input: z.strictObject({ restore_manifests: noInput.describe("Takes back a swap that has not ended") }),
  needs: () => ["host"],
  timeout: 360_000,
  describe: () => ({ summary: "put the old manifests back" }),

  async inspect(_input, context) {
    const host = await readControlPlaneHost(context);
    const { layout, manifests, before } = host;
    if (before.size === 0) return { state: "right", note: "no swap is under way" };
    const kept = (await keepsEtcd(context, host)) ? "etcd" : undefined;
    const changed = COMPONENTS.filter((name) => name !== kept && before.has(name) && differs(manifests, before, name));
    return {
      state: "change",
      change: {},
      data: { layout, changed, restarts: restartsWith(changed, [...manifests.keys()]) },
    };
  },

  async apply(_input, { layout, changed, restarts }, context) {
    await putBack(context, layout, changed);
    await restartFromFiles(context, layout, restarts);
    await letClientsIn(context);
    await awaitHealthy(context, "all");
    await closeSwap(context);
  },

  async reattach(_input, _memo, context) {
    for (const key of [filesKey(context), context.key]) await context.shell.attach(key, context.signal);
    return undefined;
  },
});
