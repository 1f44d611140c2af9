import { z } from "zod";
import { defineAction } from "../../action.ts";
import { assess, imageOf, restartsOf } from "../../upgrade/assessment.ts";
import { target } from "../../upgrade/target.ts";
import { read } from "../control-plane/shared.ts";

const input = z.strictObject({ manifests_check: target });

export const manifestsCheck = defineAction<z.infer<typeof input>>({
  name: "manifests_check",
  input,
  needs: () => ["host", "cluster"],
  timeout: 60_000,
  describe: () => ({ summary: "check the control plane's manifests for hand edits" }),
  async inspect({ manifests_check: to }, context) {
    const found = await assess(context, to);
    const { next, host, exact, config } = found;
    return read({
      swap: !exact || restartsOf(found).length > 0,
      new_images: [...next.keys()].some((name) => imageOf(next, name) !== imageOf(host.manifests, name)),
      config,
    });
  },
});
