/** The one number by which `next` follows `name`, as an index into the name's parts. */
function steppingPart(name: string[], next: string[]): number | undefined {
  if (name.length !== next.length) return undefined;
  const differing = name.flatMap((part, index) => (part === next[index] ? [] : [index]));
  const [index = 0] = differing;
  if (differing.length !== 1 || index % 2 === 0) return undefined;
  const digits = name[index] ?? "";
  return String(BigInt(digits) + 1n).padStart(digits.length, "0") === next[index] ? index : undefined;
}

interface Titled {
  title: string;
  host?: string;
}

interface Range {
  first: string[];
  last: string[];
  part?: number;
  size: number;
}

function ranges(names: string[]): Range[] {
  const found: Range[] = [];
  for (const name of names) {
    const parts = name.split(/(\d+)/);
    const open = found.at(-1);
    const part = open && steppingPart(open.last, parts);
    if (open && part !== undefined && part === (open.part ?? part)) {
      Object.assign(open, { last: parts, part, size: open.size + 1 });
    } else found.push({ first: parts, last: parts, size: 1 });
  }
  return found;
}

const spell = ({ first, last, part }: Range) =>
  first.map((text, index) => (index === part ? `[${text}:${last[index]}]` : text)).join("");

/** Folds neighbours into the inventory's range notation, and keeps the order. */
export function foldInOrder(names: string[], most = Infinity): string {
  const all = ranges(names);
  if (all.length <= most + 1) return all.map(spell).join(", ");
  const hidden = all.slice(most).reduce((sum, range) => sum + range.size, 0);
  return `${all.slice(0, most).map(spell).join(", ")} and ${hidden} more`;
}

/** Names of one pattern together, and w-2 before w-10. */
export function sortHosts(hosts: Iterable<string>): string[] {
  const keyOf = (host: string) => `${host.replace(/\d+/g, "0")} ${host.replace(/\d+/g, (n) => n.padStart(20, "0"))}`;
  return [...new Set(hosts)]
    .map((host) => ({ host, key: keyOf(host) }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ host }) => host);
}

/** Line after line of a plan names the same hosts. */
let lastFolded = { given: "", text: "" };

/** "cp-[1:3], w-[1:200]", with at most about `most` ranges. */
export function foldHosts(hosts: Iterable<string>, most = Infinity): string {
  const names = [...hosts];
  const given = `${most}\n${names.join("\n")}`;
  if (given !== lastFolded.given) lastFolded = { given, text: foldInOrder(sortHosts(names), most) };
  return lastFolded.text;
}

/** The hosts that a list of things names, folded. */
export const hostsOf = (things: { host?: string }[], most?: number): string =>
  foldHosts(
    things.flatMap(({ host }) => host ?? []),
    most,
  );

/** The text without what is bound to differ from host to host, for telling whether two hosts say the same. */
export function withoutHost(text: string, host: string | undefined): string {
  return host ? replaceHost(text.replace(/\b\d{1,3}(\.\d{1,3}){3}\b/g, "\0"), host, "\0") : text;
}

/** The same for one step on each of its hosts. */
export const stepKey = ({ task, title, host }: Titled & { task: string }): string =>
  `${task}\n${withoutHost(title, host)}`;

function replaceHost(text: string, host: string, by: string): string {
  const isNamePart = (character = "") => /[A-Za-z0-9]/.test(character);
  return text.replaceAll(host, (name, at: number) =>
    isNamePart(text[at - 1]) || isNamePart(text[at + name.length]) ? name : by,
  );
}

/** The title of the first step, made to stand for all of them: "drain <host>". */
export function sharedTitle([{ title, host }, ...others]: [Titled, ...Titled[]]): string {
  return host && others.some((other) => other.title !== title) ? replaceHost(title, host, "<host>") : title;
}
