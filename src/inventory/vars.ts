import { isDeepStrictEqual } from "node:util";
import { InvalidInput, type Position } from "../errors.ts";
import { isRecord } from "../source/values.ts";
import { UNSAFE_KEY, VAULT_KEY } from "../source/yaml-values.ts";
import { type Setting, settingOf, textOf } from "./settings.ts";
import type { Host, Inventory } from "./types.ts";

/** A host's variable, or undefined. Throws if the value needs Jinja or Vault. */
export function hostVar(host: Host, name: string): unknown {
  return usableValue(settingOf(host.vars, name), name, ` of host ${host.name}`);
}

/**
 * The value for a workflow parameter: the one that all control planes and workers agree on, or else that of `all`.
 * Throws if they disagree and `all` has none.
 */
export function clusterVar(inventory: Inventory, name: string): unknown {
  return usableValue(clusterSetting(inventory, name), name);
}

/** A variable's place and, for a scalar, its text as written. With no host, of what `clusterVar` gives. */
export function varSource(
  inventory: Inventory,
  name: string,
  host?: Host,
): { text?: string; at?: Position } | undefined {
  const setting = host ? settingOf(host.vars, name) : clusterSetting(inventory, name);
  return setting && { text: textOf(setting), at: setting.at };
}

/** A host's switch, such as ansible_become. In INI, `false` and `no` are text, and must not count as true. */
export function hostFlag(host: Host, name: string): boolean | undefined {
  const value = hostVar(host, name);
  if (value == null) return undefined;
  const setting = settingOf(host.vars, name);
  const flag = readFlag((setting && textOf(setting)) ?? "");
  if (flag !== undefined) return flag;
  throw new InvalidInput({ message: `variable ${name} of host ${host.name} must be true or false`, at: setting?.at });
}

/** Ansible's spellings of true and false. */
export function readFlag(text: string): boolean | undefined {
  if (/^(?:true|yes|on|y|t|1)$/i.test(text)) return true;
  return /^(?:false|no|off|n|f|0)$/i.test(text) ? false : undefined;
}

/** A workflow that is used on each host asks for its parameters on each host. */
const agreed = new WeakMap<Inventory, Map<string, Setting | undefined>>();

function clusterSetting(inventory: Inventory, name: string): Setting | undefined {
  const known = agreed.get(inventory) ?? new Map<string, Setting | undefined>();
  agreed.set(inventory, known);
  if (!known.has(name)) known.set(name, agreeOn(inventory, name));
  return known.get(name);
}

function agreeOn(inventory: Inventory, name: string): Setting | undefined {
  const hosts = ["control_plane", "workers"].flatMap((group) => inventory.groups.get(group) ?? []);
  const settings = hosts.map((host) => settingOf(host.vars, name));
  const shared = settingOf(inventory.vars, name);
  const given = settings.find((setting) => setting !== undefined);
  if (!given) return shared;
  const agrees = settings.map((setting) => isDeepStrictEqual(setting?.value, given.value));
  if (agrees.every(Boolean)) return given;
  if (shared) return shared;
  const side = (agreeing: boolean) => listNames(hosts.filter((_, index) => agrees[index] === agreeing));
  throw new InvalidInput({
    message: `hosts disagree on ${name}: it has this value on ${side(true)}, and another or none on ${side(false)}`,
    at: given.at,
    hint: `set it for the group all, or pass --set ${name}=VALUE`,
  });
}

function listNames(hosts: Host[]): string {
  const shown = hosts.slice(0, 5).map(({ name }) => name);
  return shown.join(", ") + (hosts.length > shown.length ? ` and ${hosts.length - shown.length} more` : "");
}

function usableValue(setting: Setting | undefined, name: string, owner = ""): unknown {
  function check(value: unknown, path: string): unknown {
    const refuse = (cause: string, hint: string) =>
      new InvalidInput({ message: `variable ${path}${owner} ${cause}`, at: setting?.at, hint });
    if (typeof value === "string" && holdsJinja(value)) {
      throw refuse(
        "holds Jinja, which is not evaluated",
        "write the value out, or tag it !unsafe if the braces are text",
      );
    }
    if (Array.isArray(value)) return value.map((item, index) => check(item, `${path}[${index}]`));
    if (!isRecord(value)) return value;
    if (VAULT_KEY in value) {
      throw refuse(
        "is encrypted with Ansible Vault",
        "give a parameter's value with --set NAME=@FILE or KEELHAUL_PARAM_NAME",
      );
    }
    if (UNSAFE_KEY in value) return value[UNSAFE_KEY];
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, check(item, `${path}.${key}`)]));
  }
  if (setting?.mayEndInComment) {
    throw new InvalidInput({
      message: `variable ${name}${owner} has a # after it, which Ansible reads as part of the value`,
      at: setting.at,
      hint: "put a comment on a line of its own, or quote the value",
    });
  }
  return check(setting?.value, name);
}

function holdsJinja(text: string): boolean {
  const encloses = (open: string, close: string) => text.includes(open) && text.includes(close, text.indexOf(open));
  return encloses("{{", "}}") || encloses("{%", "%}");
}
