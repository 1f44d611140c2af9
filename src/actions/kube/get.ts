import { z } from "zod";
import { defineAction } from "../../action.ts";
import { describeGate } from "../../gate/index.ts";
import { Api } from "../../kube/api.ts";
import { registerSecrets } from "./secrets.ts";
import { hasOneName, ONE_NAME, readSelected, selectionFields, selectionShape, targetOf } from "./selection.ts";

export const get = defineAction({
  name: "get",
  input: z.strictObject({ get: z.strictObject(selectionShape).refine(hasOneName, ONE_NAME) }),
  fields: selectionFields("get"),
  needs: () => ["cluster"],
  describe: (input) => ({ summary: `read ${describeGate({ targets: [targetOf(input.get)] })}` }),
  async inspect(input, context) {
    const objects = registerSecrets(await readSelected(new Api(context), input.get), context);
    return { state: "right", note: `${objects.length} found`, result: { objects } };
  },
});
