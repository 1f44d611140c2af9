import { dirname, extname, join } from "node:path";
import { InvalidInput } from "../errors.ts";
import { addressSetting } from "./address.ts";
import { Draft } from "./draft.ts";
import { completeGroups, inPrecedenceOrder, membersByGroup } from "./groups.ts";
import { readIniInventory } from "./ini.ts";
import { deriveRoles } from "./roles.ts";
import { type Layer, mergeLayers, textOf } from "./settings.ts";
import type { Host, Inventory } from "./types.ts";
import { entriesOf, isFolder, readInventoryText, readVarsFolder, YAML_EXTENSIONS } from "./vars-files.ts";
import { parseAnsibleYaml, readYamlInventory } from "./yaml.ts";

type VarsFiles = Map<string, Layer[]>;

/** Reads an Ansible inventory, a file or a folder of them, with the group_vars and host_vars beside it. */
export function loadInventory(path: string): Inventory {
  const [folder, files] = isFolder(path) ? [path, inventoriesIn(path)] : [dirname(path), [path]];
  const draft = new Draft();
  const sources = files.map((file) => ({ file, text: readInventoryText(file) }));
  // With no hosts, a run would turn to the shell's current cluster, so a failed export must not pass.
  if (sources.every(({ text }) => text.trim() === "")) {
    throw new InvalidInput({ message: "the inventory is empty", at: { file: path } });
  }
  for (const { file, text } of sources) readInventoryFile(file, text, draft);
  const groupVars = readVarsFolder(join(folder, "group_vars"), draft.groups.keys(), draft, files);
  const hostVars = readVarsFolder(join(folder, "host_vars"), draft.hosts.keys(), draft, files);
  draft.throwProblems();
  return resolve(draft, files, groupVars, hostVars);
}

export function emptyInventory(): Inventory {
  return resolve(new Draft(), [], new Map(), new Map());
}

function inventoriesIn(folder: string): string[] {
  const files = entriesOf(folder)
    .filter((name) => name === "hosts" || name === "inventory" || [".ini", ...YAML_EXTENSIONS].includes(extname(name)))
    .map((name) => join(folder, name))
    .filter((file) => !isFolder(file));
  if (files.length > 0) return files;
  throw new InvalidInput({ message: "this folder holds no inventory file", at: { file: folder } });
}

function readInventoryFile(file: string, text: string, draft: Draft): void {
  if (text.startsWith("#!/")) {
    const hint = "save what ansible-inventory --list prints, and use that file";
    throw new InvalidInput({ message: "inventory scripts are not run", at: { file, line: 1, column: 1 }, hint });
  }
  if (!isYaml(file, text)) return readIniInventory(text, file, draft);
  const document = parseAnsibleYaml(text, file);
  if (document) readYamlInventory(document, draft);
}

/** Inventories are often named just `hosts`; then the first line that is not a comment decides. */
function isYaml(file: string, text: string): boolean {
  const extension = extname(file).toLowerCase();
  if (extension === ".ini" || YAML_EXTENSIONS.includes(extension)) return extension !== ".ini";
  const firstLine = /^[ \t]*([^\s#;].*)/m.exec(text)?.[1] ?? "";
  return /^(?:---|%YAML|\{|[^\s:=]+:(?:\s|$))/.test(firstLine);
}

function resolve(draft: Draft, files: string[], groupVars: VarsFiles, hostVars: VarsFiles): Inventory {
  completeGroups(draft);
  const declared = [...draft.groups.values()];
  const ordered = inPrecedenceOrder(declared);
  const members = membersByGroup(declared);

  // Every group_vars file outranks every group's variables in the inventory itself.
  const groupLayers = [
    ...ordered.map(({ name, vars }) => ({ name, layers: vars.size > 0 ? [vars] : [] })),
    ...ordered.map(({ name }) => ({ name, layers: groupVars.get(name) ?? [] })),
  ];
  const inherited = new Map<string, Layer[]>([...draft.hosts.keys()].map((name) => [name, []]));
  for (const { name, layers } of groupLayers) {
    for (const member of members.get(name) ?? []) inherited.get(member)?.push(...layers);
  }

  const hosts = new Map<string, Host>();
  for (const [name, { layers }] of draft.hosts) {
    const vars = mergeLayers([...(inherited.get(name) ?? []), ...layers, ...(hostVars.get(name) ?? [])]);
    const address = addressSetting(vars);
    hosts.set(name, { name, address: (address && textOf(address.setting)) || name, vars });
  }
  const groups = new Map<string, Host[]>();
  for (const [group, names] of members)
    groups.set(
      group,
      [...names].flatMap((name) => hosts.get(name) ?? []),
    );
  deriveRoles(groups);

  return {
    files,
    hosts,
    groups,
    vars: mergeLayers([draft.group("all").vars, ...(groupVars.get("all") ?? [])]),
    declared: new Map(
      declared.map((group) => [
        group.name,
        { hosts: [...group.hosts], children: [...group.children].map(({ name }) => name) },
      ]),
    ),
  };
}
