import { isRecord } from "../source/values.ts";

/** A static pod as its leaves by path, so that neither layout nor the order of flags is a difference. */
export type PodFields = Map<string, string>;

/** What a writer adds or leaves out at will. */
const NOISE = /^(status|metadata\.creationTimestamp)\b/;
/** kubeadm mounts these folders of CA certificates if the host has them at that moment. */
const CA_FOLDERS = /\[(etc|usr)-[\w-]*(ca-certificates|pki)[\w-]*\]/;

function addWords(fields: PodFields, path: string, words: unknown[]): void {
  for (const word of words.map(String)) {
    const [name = "", value = ""] = word.split(/=([^]*)/);
    const earlier = fields.get(`${path} ${name}`);
    fields.set(`${path} ${name}`, earlier === undefined ? value : `${earlier} and ${value}`);
  }
}

function add(fields: PodFields, path: string, value: unknown): void {
  if (NOISE.test(path) || value === null) return;
  if (isRecord(value)) {
    for (const [key, inner] of Object.entries(value)) add(fields, path ? `${path}.${key}` : key, inner);
  } else if (!Array.isArray(value)) {
    fields.set(path, typeof value === "string" ? value : JSON.stringify(value));
  } else if (/\.(command|args)$/.test(path)) {
    addWords(fields, path, value);
  } else {
    const names = value.map((item: unknown) => (isRecord(item) ? item.name : undefined));
    for (const [index, item] of value.entries()) {
      const name = names[index];
      add(fields, `${path}[${typeof name === "string" && names.indexOf(name) === index ? name : index}]`, item);
    }
  }
}

export function podFields(pod: unknown): PodFields {
  const fields: PodFields = new Map();
  add(fields, "", pod);
  return fields;
}

export const differingPaths = (a: PodFields, b: PodFields): string[] =>
  [...new Set([...a.keys(), ...b.keys()])].filter((path) => a.get(path) !== b.get(path));

/** A tag is the upgrade's own business. */
const comparable = (path: string, value?: string) =>
  path.endsWith(".image") ? value?.replace(/:[^/:@]+$/, "") : value;

/** The paths at which the live pod has what none of kubeadm's renderings has: someone put it there by hand. */
export function handEdits(live: PodFields, renderings: PodFields[]): string[] {
  const paths = new Set(renderings.flatMap((rendering) => differingPaths(live, rendering)));
  return [...paths].filter(
    (path) =>
      (live.has(path) || !CA_FOLDERS.test(path)) &&
      renderings.every((rendering) => comparable(path, rendering.get(path)) !== comparable(path, live.get(path))),
  );
}

export function describeEdit(path: string, live: PodFields, rendering: PodFields | undefined): string {
  const place = path.replace(/^spec\.containers\[[^\]]+\]\.(command )?/, "");
  const [own, kubeadms] = [live.get(path), rendering?.get(path)];
  if (own === undefined) return `${place} was removed`;
  return `${place}=${own}${kubeadms === undefined ? " was added" : `, where kubeadm writes ${kubeadms}`}`;
}
