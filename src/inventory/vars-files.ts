import { existsSync, readdirSync, statSync } from "node:fs";
import { extname, join } from "node:path";
import { InvalidInput } from "../errors.ts";
import { limits } from "../source/limits.ts";
import { reading, readText } from "../source/text.ts";
import type { Draft } from "./draft.ts";
import type { Layer } from "./settings.ts";
import { parseAnsibleYaml, readLayer } from "./yaml.ts";

export const YAML_EXTENSIONS = [".yml", ".yaml", ".json"];
const VARS_EXTENSIONS = ["", ...YAML_EXTENSIONS];

export const isFolder = (path: string) => reading(path, () => statSync(path)).isDirectory();

/** A folder's entries in Ansible's order, without hidden files and editors' backups. */
export function entriesOf(folder: string): string[] {
  return reading(folder, () => readdirSync(folder))
    .filter((name) => !name.startsWith(".") && !name.endsWith("~"))
    .sort();
}

export function readInventoryText(file: string): string {
  const text = readText(file, limits.sourceBytes);
  if (!text.startsWith("$ANSIBLE_VAULT;")) return text;
  throw new InvalidInput({
    message: "this whole file is encrypted with Ansible Vault, so there is no telling which variables it sets",
    at: { file, line: 1, column: 1 },
    hint: "encrypt single values with ansible-vault encrypt_string, or use a copy of the inventory without this file",
  });
}

/** Reads a group_vars or host_vars folder for the given names, and adds the files that it reads to `files`. */
export function readVarsFolder(
  folder: string,
  names: Iterable<string>,
  draft: Draft,
  files: string[],
): Map<string, Layer[]> {
  const layers = new Map<string, Layer[]>();
  if (!existsSync(folder)) return layers;
  const present = new Set(entriesOf(folder));
  for (const name of names) {
    // Like Ansible, take only the first that exists.
    const entry = VARS_EXTENSIONS.map((extension) => name + extension).find((candidate) => present.has(candidate));
    if (!entry) continue;
    const found = filesUnder(join(folder, entry));
    files.push(...found);
    layers.set(
      name,
      found.flatMap((file) => draft.attempt(() => readVarsFile(file)) ?? []),
    );
  }
  return layers;
}

function filesUnder(path: string): string[] {
  if (!isFolder(path)) return [path];
  return entriesOf(path)
    .filter((name) => VARS_EXTENSIONS.includes(extname(name)))
    .flatMap((name) => filesUnder(join(path, name)));
}

function readVarsFile(file: string): Layer | undefined {
  const document = parseAnsibleYaml(readInventoryText(file), file);
  return document && readLayer(document, [], document.value);
}
