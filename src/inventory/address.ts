import { isIPv6 } from "node:net";
import { InvalidInput } from "../errors.ts";
import { type Setting, settingOf } from "./settings.ts";
import type { Host } from "./types.ts";
import { hostVar } from "./vars.ts";

/** Where both are set, Ansible's SSH connection takes the older name. */
export function addressSetting(vars: Host["vars"]): { name: string; setting: Setting } | undefined {
  for (const name of ["ansible_ssh_host", "ansible_host"]) {
    const setting = settingOf(vars, name);
    if (setting && setting.value !== null) return { name, setting };
  }
  return undefined;
}

/** The address to connect to. Refuses Jinja, Vault and anything that ssh would not take as one host. */
export function hostAddress(host: Host): string {
  const given = addressSetting(host.vars);
  const value = given && hostVar(host, given.name);
  const address = typeof value === "string" ? value : host.address;
  if (typeof value !== "object" && /^[^\s\p{Cc}-][^\s\p{Cc}]*$/u.test(address)) return address;
  const hint = given ? undefined : "in YAML, each host's name ends with a colon";
  throw new InvalidInput({
    message: `host ${JSON.stringify(host.name)} has no usable address`,
    at: given?.setting.at,
    hint,
  });
}

export function apiUrl(address: string, port: number | string = 6443): string {
  return `https://${isIPv6(address) ? `[${address}]` : address}:${port}`;
}
