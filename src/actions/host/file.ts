import { isUtf8 } from "node:buffer";
import { createReadStream, readFileSync, statSync } from "node:fs";
import { posix } from "node:path";
import { z } from "zod";
import { type ApplyContext, defineAction, type Inspection, type ReadContext } from "../../action.ts";
import { unifiedDiff } from "../../diff.ts";
import { StepFailed } from "../../errors.ts";
import { succeeded } from "../../host/shell.ts";
import { sha256Of, sha256OfStream } from "../../net/checksums.ts";
import { reading } from "../../source/text.ts";
import { fileMode, hostPath, scalarText } from "./fields.ts";
import { attributeChanges, basisOf, DIFF_BYTES, type FileState, fileState, SET_ATTRIBUTES } from "./file-state.ts";

const spec = z
  .strictObject({
    path: hostPath.transform((path) => path.replace(/(?<=.)\/+$/, "")),
    content: scalarText.optional().describe("The text of the file"),
    template: z.string().min(1).optional().describe("A file beside the workflow, with its expressions filled in"),
    source: z.string().min(1).optional().describe("A file beside the workflow, copied as it is"),
    directory: z.boolean().optional().describe("The path is a folder"),
    absent: z.boolean().optional().describe("Removes the file; with `directory`, the folder and all in it"),
    mode: fileMode.optional(),
    owner: scalarText.optional().describe("user or user:group"),
    sensitive: z.boolean().optional().describe("Neither the old nor the new content is ever shown"),
  })
  .refine(
    ({ content, template, source, directory, absent }) =>
      absent || [content, template, source, directory || undefined].filter((given) => given !== undefined).length === 1,
    "expected exactly one of content, template, source, `directory: true` and `absent: true`",
  );

type Spec = z.infer<typeof spec>;
type Work = (context: ApplyContext) => Promise<void>;

const PRIVATE = "the old content is not shown, since not everyone may read it";

function summaryOf({ path, absent, directory }: Spec): string {
  if (absent) return directory ? `remove the folder ${path} and all in it` : `remove ${path}`;
  return directory ? `make the folder ${path}` : `write ${path}`;
}

function script(text: string, { path, mode = "", owner = "" }: Spec, doing: string): Work {
  return async ({ shell, signal }) => {
    const env = { FILE: path, MODE: mode, OWNER: owner };
    succeeded(await shell.exec({ script: text, env, bare: true, signal }), doing);
  };
}

const textOf = (bytes?: Buffer) =>
  bytes && bytes.length <= DIFF_BYTES && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;

/** The content is absent for a source too large to hold. */
async function wantedContent({ content = "", template, source }: Spec, context: ReadContext) {
  const holding = (bytes: Buffer) => ({ bytes, sha256: sha256Of(bytes), open: () => bytes });
  if (template) return holding(Buffer.from(await context.render(context.readFile(template), template)));
  if (!source) return holding(Buffer.from(content));
  const path = context.pathOf(source);
  if (reading(path, () => statSync(path)).size <= DIFF_BYTES) return holding(reading(path, () => readFileSync(path)));
  const open = () => createReadStream(path);
  return { bytes: undefined, sha256: await sha256OfStream(open()), open };
}

async function shown({ path, sensitive }: Spec, state: FileState | undefined, wanted: Buffer | undefined) {
  const [before, after] = [textOf(state?.content), textOf(wanted)];
  if (sensitive || (wanted && after === undefined) || (state && before === undefined)) return {};
  if (state && !state.public) return { detail: after === undefined ? `(${PRIVATE})` : `(${PRIVATE})\n${after}` };
  return { diff: await unifiedDiff(path, before, after), detail: undefined };
}

function refuseKind({ path }: Spec, state: FileState, hint = ""): never {
  throw new StepFailed(`${path} is a ${state.kind}${hint}`);
}

async function inspectAbsent(file: Spec, state: FileState | undefined): Promise<Inspection<Work>> {
  if (!state) return { state: "right" };
  if (state.kind === "folder" && !file.directory)
    refuseKind(file, state, "; add `directory: true` to remove all in it");
  if (/^\/[^/]*\/?$/.test(posix.normalize(file.path)) && state.kind === "folder") {
    refuseKind(file, state, " at the top of the file system, which is never removed");
  }
  const change = { ...(await shown(file, state, undefined)), basis: basisOf(state) };
  return { state: "change", change, data: script('rm -rf --one-file-system -- "$FILE"', file, `remove ${file.path}`) };
}

function inspectAttributes(file: Spec, state: FileState): Inspection<Work> {
  const changes = attributeChanges(state, file);
  if (changes.length === 0) return { state: "right" };
  const summary = `change ${file.path}: ${changes.join(", ")}`;
  const change = { summary, detail: undefined, basis: basisOf(state) };
  return { state: "change", change, data: script(SET_ATTRIBUTES, file, `change ${file.path}`) };
}

function inspectFolder(file: Spec, state: FileState | undefined): Inspection<Work> {
  if (state)
    return state.kind === "folder" ? inspectAttributes(file, state) : refuseKind(file, state, ", not a folder");
  const make = `umask 022; mkdir -p -m "\${MODE:-755}" -- "$FILE"\n${SET_ATTRIBUTES}`;
  return { state: "change", change: { basis: basisOf(state) }, data: script(make, file, summaryOf(file)) };
}

async function inspectContent(file: Spec, state: FileState | undefined, context: ReadContext) {
  if (state && state.kind !== "file") refuseKind(file, state, ", not a file");
  const wanted = await wantedContent(file, context);
  if (state?.sha256 === wanted.sha256) return inspectAttributes(file, state);
  const { path, mode, owner } = file;
  const changes = state ? attributeChanges(state, file) : [];
  const change = {
    summary: [summaryOf(file), ...changes].join(", "),
    basis: basisOf(state, file.source ? wanted.sha256 : ""),
    ...(wanted.bytes && (await shown(file, state, wanted.bytes))),
  };
  const data: Work = ({ shell, signal }) => shell.write(path, wanted.open(), { mode, owner, signal });
  return { state: "change" as const, change, data };
}

export const file = defineAction<{ file: Spec }, Work>({
  name: "file",
  input: z.strictObject({ file: spec.describe("A file or folder on the host") }),
  fields: {
    "file.content": "text",
    "file.mode": "text",
    "file.owner": "text",
    "file.template": "template",
    "file.source": "file",
  },
  needs: () => ["host"],
  describe: ({ file: wanted }) => ({
    summary: summaryOf(wanted),
    detail: wanted.sensitive || wanted.absent ? undefined : wanted.content,
  }),
  async inspect({ file: wanted }, context) {
    const state = await fileState(context.shell, wanted.path, { signal: context.signal, follow: !wanted.absent });
    if (wanted.absent) return inspectAbsent(wanted, state);
    return wanted.directory ? inspectFolder(wanted, state) : inspectContent(wanted, state, context);
  },
  apply: (_, work, context) => work(context),
});
