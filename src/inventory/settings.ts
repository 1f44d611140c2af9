import type { Position } from "../errors.ts";
import { setOwn } from "../source/values.ts";

/** One variable, as one place in a file sets it. */
export interface Setting {
  value: unknown;
  /** What Ansible reads. It differs from `value` only where Ansible turns 1.30 into 1.3. */
  ansibleValue: unknown;
  /** A number, flag or null as written. */
  text?: string;
  at?: Position;
  /** Unquoted text with ` #` in it, under an INI `[GROUP:vars]`. */
  mayEndInComment?: boolean;
}

/** The variables that one file gives to one group or host. Hosts share their groups' layers. */
export type Layer = Map<string, Setting>;

type Vars = Record<string, unknown>;

/** Kept beside the variables, so that a Host stays plain data that can be copied and saved. */
const layersByVars = new WeakMap<Vars, Layer[]>();

/** Later layers win. */
export function mergeLayers(layers: Layer[]): Vars {
  const vars: Vars = {};
  for (const layer of layers) layer.forEach(({ value }, name) => setOwn(vars, name, value));
  layersByVars.set(vars, layers);
  return vars;
}

export function layersOf(vars: Vars): Layer[] {
  return layersByVars.get(vars) ?? [new Map(Object.entries(vars).map(([name, value]) => [name, plainSetting(value)]))];
}

export function settingOf(vars: Vars, name: string): Setting | undefined {
  if (!Object.hasOwn(vars, name)) return undefined;
  const setting = layersByVars
    .get(vars)
    ?.findLast((layer) => layer.has(name))
    ?.get(name);
  return setting && Object.is(setting.value, vars[name]) ? setting : plainSetting(vars[name]);
}

export function plainSetting(value: unknown, at?: Position): Setting {
  return { value, ansibleValue: value, at };
}

/** A scalar as written; undefined for null, a list or a map. */
export function textOf({ value, text }: Setting): string | undefined {
  if (typeof value === "string") return value;
  return typeof value === "number" || typeof value === "boolean" ? (text ?? String(value)) : undefined;
}

/** As numbers, 1.30 and 4.10 would name other releases, so they stay text. 1.0 and 0.50 stay numbers. */
export function isFragileVersion(text: string): boolean {
  return /^[1-9]\d*\.\d+0$/.test(text);
}
