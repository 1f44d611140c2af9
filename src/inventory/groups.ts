import { InvalidInput } from "../errors.ts";
import { limits } from "../source/limits.ts";
import { checkMemberships, type Draft, type DraftGroup } from "./draft.ts";

/** Puts groups with no parent under `all`, and leaves in `ungrouped` exactly the hosts with no other group. */
export function completeGroups(draft: Draft): void {
  const all = draft.group("all");
  const ungrouped = draft.group("ungrouped");
  const others = [...draft.groups.values()].filter((group) => group !== all && group !== ungrouped);
  const children = new Set([...draft.groups.values()].flatMap((group) => [...group.children]));
  const grouped = new Set(others.flatMap((group) => [...group.hosts]));
  for (const group of others) if (!children.has(group)) all.children.add(group);
  for (const name of draft.hosts.keys()) {
    if (grouped.has(name)) ungrouped.hosts.delete(name);
    else ungrouped.hosts.add(name);
  }
}

/** Weakest first: by depth, then ansible_group_priority, then name. Refuses a group that contains itself. */
export function inPrecedenceOrder(groups: DraftGroup[]): DraftGroup[] {
  const parents = new Map<DraftGroup, DraftGroup[]>(groups.map((group) => [group, []]));
  for (const group of groups) for (const child of group.children) parents.get(child)?.push(group);
  const depths = new Map<DraftGroup, number>();

  function depthOf(group: DraftGroup, below: DraftGroup[]): number {
    const known = depths.get(group);
    if (known !== undefined) return known;
    const path = [group, ...below];
    if (below.includes(group)) {
      const cycle = path.slice(0, below.indexOf(group) + 2).map(({ name }) => name);
      const at = path.find((member) => member.at)?.at;
      throw new InvalidInput({ message: `a group contains itself: ${cycle.join(" → ")}`, at });
    }
    checkDepth(below.length, group);
    const depth = (parents.get(group) ?? []).reduce((most, parent) => Math.max(most, depthOf(parent, path) + 1), 0);
    checkDepth(depth, group);
    depths.set(group, depth);
    return depth;
  }

  return groups
    .map((group) => ({ group, depth: depthOf(group, []) }))
    .sort((a, b) => a.depth - b.depth || a.group.priority - b.group.priority || (a.group.name < b.group.name ? -1 : 1))
    .map(({ group }) => group);
}

function checkDepth(depth: number, { at }: DraftGroup): void {
  if (depth > limits.nesting)
    throw new InvalidInput({ message: `groups are nested more than ${limits.nesting} deep`, at });
}

/** Each group's hosts in Ansible's order: its own, then its children's, level by level. */
export function membersByGroup(groups: DraftGroup[]): Map<string, Set<string>> {
  const members = new Map<string, Set<string>>();
  let count = 0;
  for (const group of groups) {
    const names = new Set<string>();
    // A Set's iterator also visits what is added on the way.
    const family = new Set([group]);
    for (const relative of family) {
      for (const name of relative.hosts) names.add(name);
      for (const child of relative.children) family.add(child);
      count += relative.hosts.size + relative.children.size;
      checkMemberships(count, group.at);
    }
    members.set(group.name, names);
  }
  return members;
}
