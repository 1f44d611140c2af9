import { print, printJson, printTable } from "../report/print.ts";
import { shorten } from "../report/text.ts";
import { createLoader } from "../runtime/job.ts";
import { builtInNames } from "../workflow/sources.ts";
import type { Workflow } from "../workflow/types.ts";
import { EXIT } from "./exit-codes.ts";
import type { Handler } from "./flags.ts";

function described(name: string, { description = "", params }: Workflow) {
  const listed = [...params].map(([key, { position: _position, ...spec }]) => ({
    name: key,
    ...spec,
    required: spec.default === undefined,
    default: spec.secret ? undefined : spec.default,
  }));
  return { name, description, params: listed };
}

const list: Handler = async ([only], flags) => {
  const loader = createLoader();
  const workflows = [];
  for (const name of only ? [only] : builtInNames())
    workflows.push(described(name, await loader.load(name, process.cwd())));
  const [first] = workflows;
  if (flags.output === "json") printJson(only ? first : workflows);
  else if (only && first) {
    print(`${first.name}: ${first.description}\n\n`);
    const rows = first.params.map(({ name, type, choices, required, default: value, description = "" }) => [
      name,
      choices?.map(String).join("|") ?? type,
      required ? "(required)" : shorten(JSON.stringify(value) ?? "", 40),
      description,
    ]);
    printTable(["PARAMETER", "TYPE", "DEFAULT", "DESCRIPTION"], rows);
  } else {
    const rows = workflows.map(({ name, description, params }) => [
      name,
      description.split("\n", 1)[0] ?? "",
      params.flatMap((param) => (param.required ? [param.name] : [])).join(", "),
    ]);
    printTable(["WORKFLOW", "DOES", "NEEDS"], rows);
    print("\n`keelhaul list NAME` shows all of a workflow's parameters.");
  }
  return EXIT.done;
};

export default list;
