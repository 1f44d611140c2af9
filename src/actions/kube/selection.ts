import { z } from "zod";
import { mapFew } from "../../async.ts";
import { messageOf, StepFailed } from "../../errors.ts";
import type { Target } from "../../gate/index.ts";
import type { Api } from "../../kube/api.ts";
import type { KubeObject } from "../../kube/object.ts";
import { parseSelector } from "../../kube/selector.ts";

export const filled = (what: string) => z.string().trim().min(1, `an empty ${what} is an error`);

const labelSelector = filled("selector").superRefine((text, context) => {
  try {
    if (!text.includes("${{")) parseSelector(text);
  } catch (error) {
    context.addIssue({ code: "custom", message: messageOf(error) });
  }
});

/** The keys that pick objects, the same in every action. */
export const selectionShape = {
  kind: filled("kind").describe("As kubectl takes it: Pod, deploy, ingresscontrollers.operator.openshift.io"),
  apiVersion: filled("apiVersion").optional(),
  namespace: filled("namespace").optional(),
  name: filled("name").optional(),
  names: z.array(filled("name")).optional(),
  selector: labelSelector.optional().describe("A label selector, as for kubectl -l"),
  field_selector: filled("selector").optional(),
};

export type SelectionInput = z.infer<z.ZodObject<typeof selectionShape>>;

export const hasOneName = ({ name, names }: Partial<SelectionInput>): boolean =>
  name === undefined || names === undefined;
export const ONE_NAME = "give `name` or `names`, not both";

export const isNarrowed = ({ name, names, selector, field_selector }: SelectionInput): boolean =>
  [name, names, selector, field_selector].some((part) => part !== undefined);
export const NARROWED = "say which objects, with `name`, `names`, `selector` or `field_selector`";

/** `fields` for an action whose selection is under `key`: a Node named 01 stays "01". */
export const selectionFields = (key: string) =>
  Object.fromEntries(["name", "names.*", "namespace"].map((field) => [`${key}.${field}`, "text" as const]));

export function targetOf(input: SelectionInput): Target {
  const { kind, apiVersion, namespace, name, names, selector, field_selector: fieldSelector } = input;
  return { kind, apiVersion, namespace, name, names, selector, fieldSelector };
}

export async function readSelected(api: Api, input: SelectionInput): Promise<KubeObject[]> {
  const { names, ...selection } = targetOf(input);
  if (!names) return api.listIfServed(selection);
  return (await mapFew([...new Set(names)], (name) => api.listIfServed({ ...selection, name }))).flat();
}

/** A forgotten namespace must not turn a change into one across the whole cluster. */
export async function readForChange(api: Api, input: SelectionInput): Promise<KubeObject[]> {
  const objects = await readSelected(api, input);
  const isUnbounded = !input.namespace && !input.name && !input.names;
  if (isUnbounded && objects.some(({ metadata }) => metadata.namespace)) {
    throw new StepFailed(`changing ${input.kind} objects by a selector needs a \`namespace\``);
  }
  return objects;
}
