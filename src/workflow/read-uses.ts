import { dirname } from "node:path";
import { suggest } from "../source/suggest.ts";
import { isRecord } from "../source/values.ts";
import { constant, isTemplated } from "./expression/template.ts";
import type { Path } from "./issues.ts";
import { coerceParam } from "./params.ts";
import type { Reader } from "./reader.ts";
import type { Visible } from "./references.ts";
import { locateWorkflow } from "./sources.ts";
import type { Body, Workflow } from "./types.ts";

/** Loads the workflow that a `uses` names. Throws its mistakes. */
export type UsedWorkflows = (name: string, folder: string) => Workflow;

export function readUses(reader: Reader, path: Path, visible: Visible, load: UsedWorkflows): Body {
  const { workflow } = reader;
  const [written, given] = ["uses", "with"].map((key) => reader.at([...path, key]));
  const folder = dirname(workflow.file);
  const isFixed = typeof written === "string" && !isTemplated(written);
  const used = isFixed ? reader.attempt([...path, "uses"], () => load(written, folder)) : undefined;

  const values = new Map(
    Object.keys(isRecord(given) ? given : {}).map((key) => {
      const at = [...path, "with", key];
      const param = used?.params.get(key);
      if (used && !param) {
        reader.complain(at, `${used.name} has no parameter "${key}"`, suggest(key, used.params.keys()), "key");
      }
      const template = reader.template(at, visible);
      if (!param || template.kind !== "constant") return [key, template];
      const source = { value: template.value, text: reader.document.sourceOf(at), folder };
      return [key, constant(reader.attempt(at, () => coerceParam(key, param, source)))];
    }),
  );

  // A hook may do anything.
  workflow.changes ||= used?.changes ?? true;
  if (used) {
    workflow.usesCluster ||= used.usesCluster;
    workflow.size += used.size;
    if (!visible.place) workflow.hostless.push(...used.hostless);
    const required = [...used.params].filter(([, param]) => param.default === undefined);
    for (const [key, param] of required) {
      if (!values.has(key) && !workflow.params.has(key)) workflow.unmet.set(key, param);
    }
    for (const [key, param] of used.unmet) workflow.unmet.set(key, param);
  }
  const name = isFixed ? constant(locateWorkflow(written, folder)) : reader.template([...path, "uses"], visible);
  return { kind: "uses", name, with: values };
}
