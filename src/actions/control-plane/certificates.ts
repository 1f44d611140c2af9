import { z } from "zod";
import { defineAction } from "../../action.ts";
import { readCertificates } from "../../control-plane/certificates.ts";
import { noInput, read } from "./shared.ts";

export const certificates = defineAction({
  name: "certificates",
  input: z.strictObject({ certificates: noInput.describe("Reads when this host's certificates expire") }),
  needs: () => ["host"],
  timeout: 60_000,
  describe: () => ({ summary: "read when the certificates expire" }),
  async inspect(_input, { shell, signal }) {
    const all = await readCertificates(shell, signal);
    return read({ certificates: all, expired: all.filter(({ expired }) => expired), soonest: all[0] ?? null });
  },
});
