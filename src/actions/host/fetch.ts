import { createReadStream, existsSync, statSync } from "node:fs";
import { z } from "zod";
import { type ApplyContext, defineAction, type ReadContext } from "../../action.ts";
import { StepFailed } from "../../errors.ts";
import { sha256OfStream } from "../../net/checksums.ts";
import { discardUnfinished, saveVerified } from "../../net/save.ts";
import { describeBytes } from "../../source/limits.ts";
import { hostPath } from "./fields.ts";
import { fileState } from "./file-state.ts";

const input = z.strictObject({
  fetch: z
    .strictObject({ path: hostPath, to: z.string().min(1).describe("The file on this machine") })
    .describe("Copies a file from the host to this machine"),
});

async function* received(path: string, size: number, context: ReadContext): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of context.shell.readStream(path, context.signal) as AsyncIterable<Buffer>) {
    context.progress(`${describeBytes((bytes += chunk.length))} of ${describeBytes(size)}`);
    yield chunk;
  }
}

const keyOf = ({ runId, key }: ApplyContext) => `${runId}-${key}`;

export const fetch = defineAction<z.infer<typeof input>, { path: string; sha256: string; size: number }>({
  name: "fetch",
  input,
  needs: () => ["host"],
  timeout: 30 * 60_000,
  describe: ({ fetch: { path, to } }) => ({ summary: `fetch ${path} to ${to}` }),
  async inspect({ fetch: { path, to } }, context) {
    const state = await fileState(context.shell, path, context);
    if (!state?.sha256)
      throw new StepFailed(`cannot fetch ${path}: ${state ? `it is a ${state.kind}` : "no such file"}`);
    const outputs = { path: context.pathOf(to), sha256: state.sha256, size: state.size };
    const exists = existsSync(outputs.path);
    if (exists && !statSync(outputs.path).isFile()) throw new StepFailed(`${outputs.path} is not a file`);
    const here = exists ? await sha256OfStream(createReadStream(outputs.path)) : "absent";
    if (here === state.sha256) return { state: "right", result: { outputs } };
    const summary = `fetch ${path} to ${outputs.path}${exists ? ", replacing that file" : ""}`;
    return { state: "change", change: { summary, basis: here }, data: outputs };
  },
  async apply({ fetch: { path } }, outputs, context) {
    const verify = (digest: string) => {
      if (digest !== outputs.sha256) throw new StepFailed(`${path} changed while it was being fetched`);
    };
    await saveVerified(outputs.path, received(path, outputs.size, context), { verify, key: keyOf(context) });
    return { outputs };
  },
  async reattach({ fetch: { to } }, _memo, context) {
    await discardUnfinished(context.pathOf(to), keyOf(context));
    return undefined;
  },
});
