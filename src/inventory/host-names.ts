import { isIPv6 } from "node:net";
import { InvalidInput, type Position } from "../errors.ts";
import { limits } from "../source/limits.ts";

const RANGE = /\[([^[\]]*)\]/g;
const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

type Fail = (cause: string, hint?: string) => never;

/** The hosts that an entry such as `n[1:3].test:2222` or `[2001:db8::1]:22` stands for. */
export function expandHosts(entry: string, at: Position): { names: string[]; port?: number } {
  if (entry.length > limits.hostNameLength) {
    throw new InvalidInput({ message: `this host's name is longer than ${limits.hostNameLength} characters`, at });
  }
  if (entry.includes("=")) {
    const hint = "a group's variables go under [GROUP:vars] in INI, or vars: in YAML";
    throw new InvalidInput({ message: "a variable stands where a host's name should be", at, hint });
  }
  const fail: Fail = (cause, hint) => {
    throw new InvalidInput({ message: `host ${JSON.stringify(entry)} ${cause}`, at, hint });
  };
  const { pattern, port } = splitPort(entry);
  const bare = withoutRanges(pattern);
  if (bare === "" || /^-|\p{Cc}/u.test(bare)) fail("is not a host name");
  if (/[[\]]/.test(bare)) fail("has an unmatched bracket");
  if (bare.includes(":") && !isIPv6(bare)) fail("is not a name, a name:port or an IPv6 address");
  if (port !== undefined && (port < 1 || port > 65535)) fail("needs a port from 1 to 65535");

  let names = [""];
  let fixed = "";
  // Splitting on a capturing pattern puts the ranges at the odd places.
  for (const [index, part] of pattern.split(RANGE).entries()) {
    const endings = index % 2 === 0 ? [part] : expandRange(part, limits.hosts / names.length, fail);
    if (endings.length === 1) fixed += endings.join("");
    else {
      names = names.flatMap((name) => endings.map((ending) => name + fixed + ending));
      fixed = "";
    }
  }
  return { names: names.map((name) => name + fixed), port };
}

const withoutRanges = (pattern: string) => pattern.replace(RANGE, "0");

function splitPort(entry: string): { pattern: string; port?: number } {
  const [, inner, innerPort] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? [];
  if (inner && (isIPv6(withoutRanges(inner)) || (innerPort && !/[:[\]]/.test(withoutRanges(inner))))) {
    return { pattern: inner, port: innerPort ? Number(innerPort) : undefined };
  }
  const [, name, port] = /^(.+):(\d+)$/.exec(entry) ?? [];
  return name && !withoutRanges(name).includes(":") ? { pattern: name, port: Number(port) } : { pattern: entry };
}

function expandRange(range: string, most: number, fail: Fail): string[] {
  const match = /^(?:(\d{0,15}):(\d{1,15})|([a-z]):([a-z]))(?::(\d{1,15}))?$/i.exec(range);
  if (!match) fail(`has a bad range [${range}]`, "write it as [1:9], [01:20], [a:f] or [1:9:2]");
  const [, from = "", to = "", fromLetter, toLetter, stride = "1"] = match;
  const first = fromLetter ? LETTERS.indexOf(fromLetter) : Number(from);
  const last = toLetter ? LETTERS.indexOf(toLetter) : Number(to);
  const step = Number(stride);
  const width = /^0\d/.test(from) ? from.length : 0;
  if (first > last) fail("has a range that ends before it starts");
  if (step === 0) fail("has a range with a step of 0");
  if (width > 0 && to.length !== width) fail("has a zero-padded range whose ends differ in length");
  const length = Math.floor((last - first) / step) + 1;
  if (length > most) fail(`stands for more than ${limits.hosts} hosts`);
  return Array.from({ length }, (_, index) => {
    const place = first + index * step;
    return fromLetter ? LETTERS.charAt(place) : String(place).padStart(width, "0");
  });
}
