import { z } from "zod";
import { filled, hasOneName, isNarrowed, NARROWED, ONE_NAME, selectionShape } from "./selection.ts";

const fields = z.record(z.string(), z.unknown());

const operation = z.strictObject({
  op: z.enum(["add", "remove", "replace", "move", "copy", "test"]),
  path: z.string(),
  from: z.string().optional(),
  value: z.unknown().optional(),
});

export const patchInput = z
  .strictObject({
    ...selectionShape,
    merge: fields.optional().describe("A JSON merge patch: null removes a key, and lists are replaced"),
    strategic: fields.optional().describe("A strategic merge patch, for built-in kinds"),
    json: z.array(operation).optional().describe("A JSON patch"),
    put_back: z.strictObject({ before: fields, after: fields }).optional().describe("What `revert` records"),
    subresource: filled("subresource")
      .regex(/^[a-z]+$/, "expected a name such as status or scale")
      .optional(),
    revert: z.enum(["always", "success", "failure"]).optional().describe("Put the fields back when the block ends"),
  })
  .refine(hasOneName, ONE_NAME)
  .refine(isNarrowed, NARROWED)
  .refine(
    ({ merge, strategic, json, put_back }) => [merge, strategic, json, put_back].filter(Boolean).length === 1,
    "give exactly one of `merge`, `strategic` and `json`",
  );

export type PatchInput = z.infer<typeof patchInput>;
