import { InvalidInput } from "../errors.ts";
import { hostAddress } from "../inventory/address.ts";
import type { Host } from "../inventory/types.ts";
import { hostFlag, hostVar } from "../inventory/vars.ts";

export interface Settings {
  /** Absent for this machine. */
  ssh?: { address: string; options: string[] };
  become: boolean;
}

/** The first of these variables that the host has, as text. */
export function textVar(host: Host, ...names: string[]): string | undefined {
  for (const name of names) {
    const value = hostVar(host, name) ?? "";
    if (value === "") continue;
    if (typeof value === "string" || typeof value === "number") return String(value);
    throw new InvalidInput(`variable ${name} of host ${host.name} must be text`);
  }
  return undefined;
}

const WORD = /(?:[^\s'"\\]|\\[^]|'[^']*'|"(?:[^"\\]|\\[^])*")+/g;
const QUOTED = /\\([^])|'([^']*)'|"((?:[^"\\]|\\[^])*)"/g;

/** Splits as a shell does, and expands nothing. */
function wordsOf(host: Host, name: string): string[] {
  const text = textVar(host, name) ?? "";
  if (text.replace(WORD, "").trim()) throw new InvalidInput(`variable ${name} of host ${host.name} has an open quote`);
  const unquote = (_: string, escaped?: string, single?: string, double = "") =>
    escaped ?? single ?? double.replace(/\\(["\\])/g, "$1");
  return (text.match(WORD) ?? []).map((word) => word.replace(QUOTED, unquote));
}

export function settingsOf(host: Host): Settings {
  const connection = textVar(host, "ansible_connection") ?? "ssh";
  const become = hostFlag(host, "ansible_become");
  for (const [name, only] of Object.entries({ ansible_become_user: "root", ansible_become_method: "sudo" })) {
    const value = become === false ? only : (textVar(host, name) ?? only);
    if (value.replace("ansible.builtin.", "") === only) continue;
    throw new InvalidInput(`host ${host.name} has ${name} ${value}; only ${only} is supported`);
  }
  if (/(^|\.)local$/.test(connection)) return { become: become ?? false };
  if (!/(^|\.)(ssh|smart|paramiko(_ssh)?)$/.test(connection)) {
    throw new InvalidInput(`host ${host.name} has ansible_connection ${connection}; only ssh and local are supported`);
  }
  const flag = (option: string, ...names: string[]) => {
    const value = textVar(host, ...names);
    return value === undefined ? [] : [option, value];
  };
  const extra = [...wordsOf(host, "ansible_ssh_common_args"), ...wordsOf(host, "ansible_ssh_extra_args")];
  const options = [
    ...flag("-p", "ansible_port", "ansible_ssh_port"),
    ...flag("-l", "ansible_user", "ansible_ssh_user"),
    ...flag("-i", "ansible_ssh_private_key_file", "ansible_private_key_file"),
    // -q would hide why a connection failed.
    ...extra.filter((word) => word !== "-q"),
  ];
  return { ssh: { address: hostAddress(host), options }, become: become ?? true };
}
