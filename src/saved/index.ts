import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { ContainerLog, Evidence } from "../diagnosis/index.ts";
import { InvalidInput } from "../errors.ts";
import type { KubeObject } from "../kube/object.ts";
import { limits } from "../source/limits.ts";
import { parseManifests } from "../source/manifests.ts";
import { checkSize, normalizeText, reading } from "../source/text.ts";
import { mustGatherLog, splitDump } from "./logs.ts";
import { type SavedFile, savedSet } from "./scope.ts";

/** Links to folders are not followed: one that leads back up would never end. */
function filesUnder(folder: string): string[] {
  const entries = reading(folder, () => readdirSync(folder, { withFileTypes: true }));
  const names = entries.map(({ name }) => name);
  // The rest of a must-gather is other tools' output.
  const isWanted = (name: string) =>
    names.includes("cluster-scoped-resources")
      ? ["cluster-scoped-resources", "namespaces"].includes(name)
      : !name.startsWith(".");
  return entries
    .filter(({ name }) => isWanted(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => (entry.isDirectory() ? filesUnder(join(folder, entry.name)) : [join(folder, entry.name)]));
}

function readBytes(file: string): Buffer {
  checkSize(reading(file, () => statSync(file)).size, limits.fileBytes, file);
  return reading(file, () => readFileSync(file));
}

/** A folder may also hold a kubeconfig, a chart's values or a tool's JSON. */
function holdsObjects(text: string): boolean {
  return /\bapiVersion"?\s*:/.test(text) && /\b(?:metadata|items)"?\s*:/.test(text);
}

/** Reads a file or folder of `kubectl get` output, a `kubectl cluster-info dump`, or an OpenShift must-gather. */
export function loadSaved(path: string): Evidence {
  const isFolder = reading(path, () => statSync(path)).isDirectory();
  const files: SavedFile[] = [];
  const logs: ContainerLog[] = [];
  for (const file of isFolder ? filesUnder(path) : [path]) {
    const log = isFolder ? mustGatherLog(file) : undefined;
    if (log) logs.push(log);
    const isLogs = isFolder && basename(file) === "logs.txt";
    if (isFolder && !isLogs && !/\.(?:ya?ml|json)$/i.test(file)) continue;
    const dump = splitDump(readBytes(file));
    for (const one of dump.logs) logs.push(one);
    if (isLogs) continue;
    const text = normalizeText(dump.rest, file);
    if (isFolder && !holdsObjects(text)) continue;
    const objects: KubeObject[] = parseManifests(text, file);
    files.push({ objects, listsPods: /^\s*"?kind"?: "?PodList\b/m.test(text) });
  }
  if (files.every(({ objects }) => objects.length === 0)) {
    throw new InvalidInput({
      message: "no Kubernetes object was found here",
      at: { file: path },
      hint: "expected the output of kubectl get -o yaml or json, of kubectl cluster-info dump, or of oc adm must-gather",
    });
  }
  return { objects: savedSet(files), logs };
}
