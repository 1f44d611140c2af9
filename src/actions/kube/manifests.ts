import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual as isEqual } from "node:util";
import type { ReadContext } from "../../action.ts";
import { InvalidInput } from "../../errors.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { groupOf } from "../../kube/paths.ts";
import { retrying } from "../../kube/retry.ts";
import { displayUrl, fetchOk, isUrl } from "../../net/fetch.ts";
import { isUnreachable } from "../../poll.ts";
import { parseManifests } from "../../source/manifests.ts";
import { normalizeText } from "../../source/text.ts";
import { withoutServerFields } from "./object-diff.ts";

/** A path, a URL or an object. */
export type Source = string | Record<string, unknown>;

/** In name order, with the folders below it. Hidden ones, such as .git, are left out. */
function manifestsIn(path: string, context: ReadContext): string[] {
  const isFolder = (entry: string) => statSync(context.pathOf(entry), { throwIfNoEntry: false })?.isDirectory();
  const below = (folder: string): string[] =>
    readdirSync(context.pathOf(folder))
      .filter((name) => !name.startsWith("."))
      .sort()
      .map((name) => join(folder, name))
      .flatMap((entry) => (isFolder(entry) ? below(entry) : /\.(ya?ml|json)$/i.test(entry) ? [entry] : []));
  return isFolder(path) ? below(path) : [path];
}

async function readLocal(path: string, template: boolean, context: ReadContext): Promise<KubeObject[]> {
  const objects: KubeObject[] = [];
  for (const file of manifestsIn(path, context)) {
    const text = context.readFile(file);
    const parsed = parseManifests(text, context.pathOf(file));
    if (!template || !text.includes("${{")) objects.push(...parsed);
    else objects.push(...parseManifests(JSON.stringify(await context.resolve(parsed)), context.pathOf(file)));
  }
  return objects;
}

async function readRemote(url: string, context: ReadContext): Promise<KubeObject[]> {
  const download = async () => (await fetchOk(url, { signal: context.signal })).bytes();
  const bytes = await retrying(context, download, isUnreachable);
  return parseManifests(normalizeText(bytes, displayUrl(url)), displayUrl(url));
}

async function readSource(source: Source, template: boolean, context: ReadContext): Promise<KubeObject[]> {
  if (typeof source !== "string") return parseManifests(JSON.stringify(source), "the step's object");
  const objects = await (isUrl(source) ? readRemote(source, context) : readLocal(source, template, context));
  if (objects.length > 0) return objects;
  throw new InvalidInput({ message: "there is no object to apply here", at: { file: displayUrl(source) } });
}

export async function readManifests(sources: Source[], template: boolean, context: ReadContext): Promise<KubeObject[]> {
  const objects = await Promise.all(sources.map((source) => readSource(source, template, context)));
  return objects.flat().map(withoutServerFields);
}

/** Applied side by side, two versions of one object would race. */
export function withoutRepeats(objects: KubeObject[]): KubeObject[] {
  const seen = new Map<string, KubeObject>();
  for (const object of objects) {
    const key = `${groupOf(object.apiVersion)} ${objectName(object)}`;
    if (!isEqual(seen.get(key) ?? object, object)) {
      throw new InvalidInput(`${objectName(object)} is given twice, and the two differ`);
    }
    seen.set(key, object);
  }
  return [...seen.values()];
}
