import { z } from "zod";
import { defineAction } from "../../action.ts";
import { readLayout } from "../../control-plane/layout.ts";
import { noInput, read } from "./shared.ts";

/** A flag's value may be a password, and outputs are stored. */
const SECRET_FLAG = /password|secret|token$/;

export const layout = defineAction({
  name: "layout",
  input: z.strictObject({ layout: noInput.describe("Reads how the control plane is laid out on this host") }),
  needs: () => ["host"],
  timeout: 60_000,
  describe: () => ({ summary: "read the control plane's layout" }),
  async inspect(_input, { shell, signal }) {
    const found = await readLayout(shell, signal);
    for (const component of Object.values(found.components)) {
      component.flags = Object.fromEntries(Object.entries(component.flags).filter(([flag]) => !SECRET_FLAG.test(flag)));
    }
    return read(JSON.parse(JSON.stringify(found)) as object);
  },
});
