import { z } from "zod";
import { defineAction } from "../../action.ts";
import { awaitHealthy } from "../../control-plane/health.ts";
import { ownPods, readLayout } from "../../control-plane/layout.ts";
import { letClientsIn } from "../../upgrade/endpoint.ts";
import { KUBELET_BEFORE } from "../../upgrade/kubelet-host.ts";
import { putKubeletBack } from "../../upgrade/kubelet-swap.ts";

const input = z.strictObject({
  restore_kubelet: z
    .strictObject({
      file: z.string().describe("The kubelet's configuration file"),
      program: z.string().describe("The kubelet's program"),
    })
    .describe("Takes back a kubelet's swap that has not ended"),
});

export const restoreKubelet = defineAction<z.infer<typeof input>>({
  name: "restore_kubelet",
  input,
  needs: () => ["host"],
  timeout: 360_000,
  describe: () => ({ summary: "put the old kubelet back" }),

  async inspect(_input, { shell, signal }) {
    const { exit } = await shell.probe({ script: `test -d ${KUBELET_BEFORE}`, signal });
    return exit === 0
      ? { state: "change", change: {}, data: undefined }
      : { state: "right", note: "no swap is under way" };
  },

  async apply({ restore_kubelet: files }, _data, context) {
    await putKubeletBack(context, files);
    // The swap may have stopped them, for a new kubelet that never started them.
    const pods = ownPods(await readLayout(context.shell, context.signal));
    if (pods.length === 0) return;
    await letClientsIn(context);
    await awaitHealthy(context, pods);
  },

  async reattach(_input, _memo, { shell, key, signal }) {
    await shell.attach(key, signal);
    return undefined;
  },
});
