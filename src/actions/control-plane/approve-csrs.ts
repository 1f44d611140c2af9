import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { mapFew } from "../../async.ts";
import { type Approvable, approve, type CsrRound, reviewRequests } from "../../control-plane/csrs.ts";
import { duration } from "../../duration.ts";
import { type Pending, pending, poll } from "../../poll.ts";
import { counted, some } from "../../readiness/fields.ts";

const input = z.strictObject({
  approve_csrs: z.strictObject({
    nodes: z
      .array(z.string().min(1))
      .optional()
      .describe("The default is the inventory's, or else the cluster's Nodes"),
    quiet: duration.prefault("3s").describe("The rounds end when no new request has come for this long"),
    patience: duration.prefault("0s").describe("They also go on for this long while a known node is not signed in"),
  }),
});

const outputsOf = (approved: Approvable[], { left }: CsrRound) => ({
  outputs: { approved: approved.map(({ csr, node, kind }) => ({ name: csr.metadata.name, node, kind })), left },
});

function inRounds<T>(context: ReadContext, round: () => Promise<T | Pending>): Promise<T> {
  const progress = (reason: string) => context.progress(reason);
  return poll(round, { what: "the nodes' certificate requests", signal: context.signal, interval: 500, progress });
}

/** A kubelet that is not signed in may be about to ask. */
const stillToCome = ({ absent }: CsrRound, until: number) =>
  absent.length > 0 && Date.now() < until ? pending(`${some(absent)} may yet ask for a certificate`) : undefined;

export const approveCsrs = defineAction<z.infer<typeof input>>({
  name: "approve_csrs",
  input,
  needs: () => ["cluster"],
  timeout: 20 * 60_000,
  describe: () => ({ summary: "approve the pending certificate requests of known nodes" }),

  async inspect({ approve_csrs: { nodes, patience } }, context) {
    const until = Date.now() + patience;
    const round = context.planning
      ? await reviewRequests(context, nodes)
      : await inRounds(context, async () => {
          const found = await reviewRequests(context, nodes);
          return found.approvable.length > 0 ? found : (stillToCome(found, until) ?? found);
        });
    const { approvable } = round;
    if (approvable.length === 0) {
      const mayCome = context.planning && stillToCome(round, until);
      if (!mayCome) return { state: "right", result: outputsOf([], round) };
      return {
        state: "change",
        change: { summary: `approve what ${some(round.absent)} may yet ask for` },
        data: undefined,
      };
    }
    const of = some([...new Set(approvable.map(({ node }) => node))], 10);
    const change = {
      summary: `approve ${counted(approvable.length, "certificate request")} of ${of}, and those that follow`,
      detail: approvable
        .map(({ csr, node, kind }) => `${csr.metadata.name}: ${kind} certificate of ${node}`)
        .join("\n"),
    };
    return { state: "change", change, data: undefined };
  },

  apply({ approve_csrs: { nodes, quiet, patience } }, _data, context) {
    const approved: Approvable[] = [];
    const until = Date.now() + patience;
    let busyAt = Date.now();
    return inRounds(context, async () => {
      const found = await reviewRequests(context, nodes);
      await mapFew(found.approvable, async (request) => (await approve(context, request)) && approved.push(request));
      const waiting = stillToCome(found, until);
      if (waiting || found.approvable.length > 0) busyAt = Date.now();
      else if (Date.now() - busyAt >= quiet) return outputsOf(approved, found);
      return waiting ?? pending(`${approved.length} approved so far`);
    });
  },
});
