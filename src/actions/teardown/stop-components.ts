import { z } from "zod";
import { type ApplyContext, defineAction } from "../../action.ts";
import { ownComponents, readLayout } from "../../control-plane/layout.ts";
import { startKubeletUndo, stopComponents } from "../../control-plane/stop-start.ts";
import type { Layout } from "../../control-plane/types.ts";

const input = z.strictObject({
  stop_control_plane: z.strictObject({
    start: z.enum(["always", "failure"]).default("always").describe("When the end of the block starts it again"),
    except: z.array(z.string()).default([]).describe("Components that run on"),
  }),
});

const chosen = (layout: Layout, except: string[]) => ownComponents(layout).filter(({ name }) => !except.includes(name));

export async function stopOwnComponents(context: ApplyContext, layout: Layout, except: string[] = []): Promise<void> {
  const components = chosen(layout, except);
  if (components.length > 0) await stopComponents(context, layout, components);
}

export const stopControlPlane = defineAction<z.infer<typeof input>, Layout>({
  name: "stop_control_plane",
  input,
  needs: () => ["host"],
  describe: () => ({
    summary: "stop the kubelet and the control plane",
    disruptions: [{ kind: "restart", target: "the control plane" }],
  }),
  async inspect({ stop_control_plane: { start, except } }, { shell, signal }) {
    const layout = await readLayout(shell, signal);
    const components = chosen(layout, except);
    if (components.length === 0) return { state: "right", note: "the host has none" };
    const names = components.map(({ name }) => name).reverse();
    const change = {
      summary: `stop the kubelet, then ${names.join(", ")}`,
      disruptions: [{ kind: "restart" as const, target: `the control plane on ${shell.host.name}` }],
      undos: [{ ...startKubeletUndo(layout, components), when: start }],
    };
    return { state: "change", change, data: layout };
  },
  apply: ({ stop_control_plane: { except } }, layout, context) => stopOwnComponents(context, layout, except),
});
