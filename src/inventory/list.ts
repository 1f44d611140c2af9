import { setOwn } from "../source/values.ts";
import { replaceSecrets } from "./secrets.ts";
import { type Layer, layersOf } from "./settings.ts";
import type { Host, Inventory } from "./types.ts";

const HIDDEN = "********";

/** The inventory as `ansible-inventory --list` prints it, with `only` these hosts if they are given. */
export function toAnsibleList(
  inventory: Inventory,
  { showSecrets = false, only }: { showSecrets?: boolean; only?: Host[] } = {},
): Record<string, unknown> {
  const shown = new Map(only?.map((host) => [host.name, host]) ?? inventory.hosts);
  // Hosts share their groups' layers, so each is searched for secrets once.
  const printed = new Map<Layer, [string, unknown][]>();
  function entriesOf(layer: Layer): [string, unknown][] {
    const entries =
      printed.get(layer) ??
      [...layer].map(([name, { ansibleValue }]): [string, unknown] => [
        name,
        showSecrets ? ansibleValue : replaceSecrets(name, ansibleValue, () => HIDDEN),
      ]);
    printed.set(layer, entries);
    return entries;
  }

  const hostvars: Record<string, unknown> = {};
  for (const { name, vars } of shown.values()) {
    const entries = layersOf(vars).flatMap(entriesOf);
    if (entries.length > 0) setOwn(hostvars, name, Object.fromEntries(entries));
  }
  const list: Record<string, unknown> = { _meta: { hostvars, profile: "inventory_legacy" } };
  for (const [name, { hosts: members, children }] of inventory.declared) {
    const hosts = members.filter((member) => shown.has(member));
    const group = { ...(children.length > 0 && { children }), ...(hosts.length > 0 && name !== "all" && { hosts }) };
    if (Object.keys(group).length > 0) setOwn(list, name, group);
  }
  return list;
}
