import { z } from "zod";
import { defineAction, type Note } from "../../action.ts";

const kinds = z.enum(["info", "warning", "found", "fixed", "left"]);
const input = z.strictObject({
  note: z.union([z.string(), z.partialRecord(kinds, z.string())]).describe("Said now, and in the closing summary"),
});

function notesOf({ note }: z.infer<typeof input>): Note[] {
  const byKind = typeof note === "string" ? { info: note } : note;
  return kinds.options.flatMap((kind) => (byKind[kind] ? [{ kind, text: byKind[kind].trim() }] : []));
}

export const note = defineAction({
  name: "note",
  input,
  fields: { note: "text", "note.*": "text" },
  needs: () => [],
  describe: (step) => ({ summary: `say: ${notesOf(step)[0]?.text ?? ""}`, offline: true }),
  async inspect(step, context) {
    for (const each of notesOf(step)) context.note(each);
    return { state: "right" };
  },
});
