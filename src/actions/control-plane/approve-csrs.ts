import { z } from "zod";
import { defineAction } from "../../action.ts";
import { type Approvable, approve, type CsrRound, reviewRequests } from "../../control-plane/csrs.ts";
import { duration } from "../../duration.ts";
import { mapFew } from "../../kube/async.ts";
import { pending, poll } from "../../poll.ts";
import { counted, some } from "../../readiness/fields.ts";

const input = z.strictObject({
  approve_csrs: z.strictObject({
    nodes: z
      .array(z.string().min(1))
      .optional()
      .describe("The default is the inventory's, or else the cluster's Nodes"),
    quiet: duration.prefault("3s").describe("The rounds end when no new request has come for this long"),
  }),
});

const outputsOf = (approved: Approvable[], { left }: CsrRound) => ({
  outputs: { approved: approved.map(({ csr, node, kind }) => ({ name: csr.metadata.name, node, kind })), left },
});

export const approveCsrs = defineAction<z.infer<typeof input>>({
  name: "approve_csrs",
  input,
  needs: () => ["cluster"],
  describe: () => ({ summary: "approve the pending certificate requests of known nodes" }),

  async inspect({ approve_csrs: { nodes } }, context) {
    const round = await reviewRequests(context, nodes);
    if (round.approvable.length === 0) return { state: "right", result: outputsOf([], round) };
    const of = some([...new Set(round.approvable.map(({ node }) => node))], 10);
    const change = {
      summary: `approve ${counted(round.approvable.length, "certificate request")} of ${of}, and those that follow`,
      detail: round.approvable
        .map(({ csr, node, kind }) => `${csr.metadata.name}: ${kind} certificate of ${node}`)
        .join("\n"),
    };
    return { state: "change", change, data: undefined };
  },

  apply({ approve_csrs: { nodes, quiet } }, _data, context) {
    const approved: Approvable[] = [];
    let busyAt = Date.now();
    async function round() {
      const found = await reviewRequests(context, nodes);
      await mapFew(found.approvable, async (request) => (await approve(context, request)) && approved.push(request));
      if (found.approvable.length > 0) busyAt = Date.now();
      else if (Date.now() - busyAt >= quiet) return outputsOf(approved, found);
      return pending(`${approved.length} approved so far`);
    }
    const progress = (reason: string) => context.progress(reason);
    return poll(round, {
      what: "certificate requests to stop coming",
      signal: context.signal,
      interval: 500,
      progress,
    });
  },
});
