import { InvalidInput } from "../errors.ts";
import { loadInventory, selectHosts, toAnsibleList } from "../inventory/index.ts";
import { printJson, printTable } from "../report/print.ts";
import { inventoryPath } from "../runtime/places.ts";
import { EXIT } from "./exit-codes.ts";
import type { Handler } from "./flags.ts";

const inventoryCommand: Handler<{ showSecrets?: boolean }> = async (_, flags) => {
  const path = inventoryPath(flags);
  if (!path) throw new InvalidInput("name an inventory with -i");
  const inventory = loadInventory(path);
  const hosts = flags.limit === undefined ? [...inventory.hosts.values()] : selectHosts(inventory, flags.limit);
  if (flags.limit !== undefined && hosts.length === 0) throw new InvalidInput(`--limit ${flags.limit} matches no host`);
  if (flags.output === "json") {
    printJson(toAnsibleList(inventory, { showSecrets: flags.showSecrets, only: hosts }));
    return EXIT.done;
  }
  const groupsOf = new Map(hosts.map((host) => [host, [] as string[]]));
  for (const [group, members] of inventory.groups) {
    if (group !== "all") for (const member of members) groupsOf.get(member)?.push(group);
  }
  const rows = [...groupsOf].map(([{ name, address }, groups]) => [name, address, groups.join(", ")]);
  printTable(["HOST", "ADDRESS", "GROUPS"], rows);
  return EXIT.done;
};

export default inventoryCommand;
