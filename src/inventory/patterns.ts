import { isIPv6 } from "node:net";
import { runInNewContext } from "node:vm";
import { InvalidInput, messageOf } from "../errors.ts";
import { limits } from "../source/limits.ts";
import { suggest } from "../source/suggest.ts";
import { layersOf, mergeLayers, plainSetting } from "./settings.ts";
import type { Host, Inventory } from "./types.ts";

const SUBSCRIPT = /^(.+)\[(?:(-?\d+)|(\d+):(\d*))\]$/;

/** The hosts that an Ansible host pattern names. Unions come first, then `&`, then `!`, whatever their order. */
export function selectHosts(inventory: Inventory, pattern: string): Host[] {
  // The first call of isIPv6 compiles a large expression, which most commands never need.
  const isAddress = (part: string) => part.includes(":") && isIPv6(part.replace(/^[!&]/, ""));
  const terms = splitOutsideBrackets(pattern, /,/).flatMap((part) =>
    isAddress(part) || inventory.hosts.has(part) ? [part] : splitOutsideBrackets(part, /[:\s]/),
  );
  if (terms.length === 0) throw new InvalidInput("the host pattern is empty");
  const unions = terms.filter((term) => !/^[!&]/.test(term));
  let hosts = [...new Set((unions.length > 0 ? unions : ["all"]).flatMap((term) => matchUnion(inventory, term)))];
  for (const term of terms.filter((candidate) => /^[!&]/.test(candidate))) {
    const named = new Set(matchTerm(inventory, term.slice(1)).map(({ name }) => name));
    hosts = hosts.filter(({ name }) => named.has(name) === term.startsWith("&"));
  }
  return hosts;
}

function splitOutsideBrackets(text: string, separator: RegExp): string[] {
  const parts: string[] = [];
  let part = "";
  let depth = 0;
  for (const char of text) {
    if ("[({".includes(char)) depth++;
    if ("])}".includes(char)) depth--;
    if (depth <= 0 && separator.test(char)) {
      parts.push(part);
      part = "";
    } else part += char;
  }
  return [...parts, part].map((each) => each.trim()).filter(Boolean);
}

/** As in Ansible, only here does a host win over a group of the same name. */
function matchUnion(inventory: Inventory, term: string): Host[] {
  const host = inventory.hosts.get(term);
  return host && term !== "localhost" ? [host] : matchTerm(inventory, term);
}

function matchTerm(inventory: Inventory, term: string): Host[] {
  if (term.startsWith("~")) return matchExpression(inventory, term, `^(?:${term.slice(1)})`);
  const [, base, index, from, to] = SUBSCRIPT.exec(term) ?? [];
  if (!base) return matchName(inventory, term);
  const hosts = matchName(inventory, base);
  if (!index) return hosts.slice(Number(from), to ? Number(to) + 1 : undefined);
  const host = hosts.at(Number(index));
  if (!host && hosts.length > 0) {
    throw new InvalidInput(
      `the host pattern ${JSON.stringify(term)} is out of range: the last is [${hosts.length - 1}]`,
    );
  }
  return host ? [host] : [];
}

function matchName(inventory: Inventory, name: string): Host[] {
  if (name === "localhost") return [localhost(inventory)];
  const host = inventory.hosts.get(name);
  const found = inventory.groups.get(name) ?? (host && [host]);
  if (found) return found;
  if (/[*?]|\[.+\]/.test(name)) return matchExpression(inventory, name, globSource(name));
  const hint = suggest(name, [...inventory.groups.keys(), ...inventory.hosts.keys(), "localhost"]);
  throw new InvalidInput({ message: `no group or host is named ${JSON.stringify(name)}`, hint });
}

function globSource(glob: string): string {
  const source = glob.replace(/\*+|\[(!?)([^[\]]+)\]|[^\w-]/gu, (token, not?: string, set?: string) => {
    if (set?.includes(":")) {
      const hint = "use a wildcard such as node[1-3]*, or a part of a group such as workers[0:2]";
      throw new InvalidInput({
        message: `the host pattern ${JSON.stringify(glob)} cannot hold a range of names`,
        hint,
      });
    }
    if (set) return `[${not ? "^" : ""}${set.replace(/[\\^]/g, "\\$&")}]`;
    if (token.startsWith("*")) return ".*";
    return token === "?" ? "." : `\\${token}`;
  });
  return `^${source}$`;
}

/** Derived groups are left out, or `worker*` would select more here than it does in Ansible. */
function matchExpression(inventory: Inventory, term: string, source: string): Host[] {
  const match = () => {
    const expression = new RegExp(source);
    const groups = [...inventory.declared.keys()].filter((name) => expression.test(name));
    const hosts = [...inventory.hosts.values()].filter(({ name }) => expression.test(name));
    return [...new Set([...groups.flatMap((name) => inventory.groups.get(name) ?? []), ...hosts])];
  };
  try {
    // Only the vm module can stop a regular expression that backtracks without end.
    return runInNewContext("match()", { match }, { timeout: limits.patternMs }) as Host[];
  } catch (error) {
    const cause = error instanceof SyntaxError ? `is not valid: ${messageOf(error)}` : "takes too long to match";
    throw new InvalidInput(`the host pattern ${JSON.stringify(term)} ${cause}`);
  }
}

const implicitHosts = new WeakMap<Inventory, Host>();

/** This machine. It takes none of the `ansible_` settings meant for the cluster's hosts, such as sudo. */
function localhost(inventory: Inventory): Host {
  const listed = inventory.hosts.get("localhost");
  if (listed?.vars.ansible_connection === "local") return listed;
  const known = implicitHosts.get(inventory);
  if (known) return known;
  const shared = layersOf(inventory.vars).flatMap((layer) => [...layer]);
  const layer = new Map(shared.filter(([name]) => !name.startsWith("ansible_")));
  layer.set("ansible_connection", plainSetting("local"));
  const host = { name: "localhost", address: "localhost", vars: mergeLayers([layer]) };
  implicitHosts.set(inventory, host);
  return host;
}
