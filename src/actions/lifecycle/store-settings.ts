import { z } from "zod";
import { defineAction } from "../../action.ts";
import { sha256Of } from "../../net/checksums.ts";
import { unifiedDiff } from "../../diff.ts";
import { Api } from "../../kube/api.ts";
import { formatFields, readStored, STORES, SYSTEM_MAPS } from "../../upgrade/settings.ts";
import { target } from "../../upgrade/target.ts";

const STAMP = "keelhaul.io/settings";

const input = z.strictObject({
  store_settings: target,
  part: z.enum(["cluster", "kubelet", "kube_proxy"]).describe("Whose ConfigMap in kube-system to bring up to date"),
});

export const storeSettings = defineAction<z.infer<typeof input>, string>({
  name: "store_settings",
  input,
  needs: () => ["cluster"],
  describe: ({ part }) => ({ summary: `store the settings in ConfigMap kube-system/${STORES[part].name}` }),
  async inspect({ store_settings: to, part }, context) {
    const stored = await readStored(context, part, to);
    const stamp = stored?.object.metadata.annotations?.[STAMP] ?? "";
    if (!stored?.differs) return { state: "right", result: { outputs: { stamp } } };
    const [before, after] = [formatFields(stored.live), formatFields(stored.wanted)];
    return { state: "change", change: { diff: await unifiedDiff(STORES[part].key, before, after) }, data: after };
  },
  async apply({ part }, text, context) {
    const { name, key } = STORES[part];
    const stamp = sha256Of(text).slice(0, 16);
    await new Api(context).patch(
      { ...SYSTEM_MAPS, name },
      { metadata: { annotations: { [STAMP]: stamp } }, data: { [key]: text } },
    );
    return { outputs: { stamp } };
  },
});
