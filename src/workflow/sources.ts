import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { packageRoot } from "../package-root.ts";
import { readText } from "../source/text.ts";

export const builtInFolder = join(packageRoot, "workflows");

const BUILT_IN_MARK = "keelhaul:";

/** Built-in files go by a name that is the same wherever the package is installed. */
export const portablePath = (path: string) =>
  path.startsWith(`${builtInFolder}/`) ? BUILT_IN_MARK + path.slice(builtInFolder.length + 1) : path;
export const localPath = (path: string) =>
  path.startsWith(BUILT_IN_MARK) ? join(builtInFolder, path.slice(BUILT_IN_MARK.length)) : path;

/** The workflows at the top of `workflows/` and in `openshift/`. Other folders hold their parts and files. */
export function builtInNames(): string[] {
  return ["", "openshift/"].flatMap((prefix) => {
    const folder = join(builtInFolder, prefix);
    const files = existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith(".yaml")) : [];
    return files.map((file) => prefix + file.slice(0, -".yaml".length)).sort();
  });
}

/** A built-in's name is a bare word, so a file with the same name is written `./install` or `install.yaml`. */
export function locateWorkflow(name: string, folder: string): string {
  const builtIn = join(builtInFolder, `${name}.yaml`);
  return /^[\w-]+(\/[\w-]+)*$/.test(name) && existsSync(builtIn) ? builtIn : resolve(folder, localPath(name));
}

/** The text files of one run, each read once, so that all its steps and any resume see the same. */
export class Sources {
  readonly texts = new Map<string, string>();
  /** Every file that a workflow names outright, read or not. */
  readonly named = new Set<string>();

  constructor(snapshot: Record<string, string> = {}) {
    for (const [path, text] of Object.entries(snapshot)) this.texts.set(localPath(path), text);
  }

  has(path: string): boolean {
    this.named.add(path);
    return this.texts.has(path) || existsSync(path);
  }

  read(path: string): string {
    const text = this.texts.get(path) ?? readText(path);
    this.texts.set(path, text);
    return text;
  }
}
