import { setOwn } from "../source/values.ts";
import { replaceSecrets } from "./secrets.ts";
import { type Layer, layersOf } from "./settings.ts";
import type { Inventory } from "./types.ts";

const HIDDEN = "********";

/** The inventory as `ansible-inventory --list` prints it. */
export function toAnsibleList(inventory: Inventory, { showSecrets = false } = {}): Record<string, unknown> {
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
  for (const { name, vars } of inventory.hosts.values()) {
    const entries = layersOf(vars).flatMap(entriesOf);
    if (entries.length > 0) setOwn(hostvars, name, Object.fromEntries(entries));
  }
  const list: Record<string, unknown> = { _meta: { hostvars, profile: "inventory_legacy" } };
  for (const [name, { hosts, children }] of inventory.declared) {
    const group = { ...(children.length > 0 && { children }), ...(hosts.length > 0 && name !== "all" && { hosts }) };
    if (Object.keys(group).length > 0) setOwn(list, name, group);
  }
  return list;
}
