export { apiUrl, hostAddress } from "./address.ts";
export { toAnsibleList } from "./list.ts";
export { emptyInventory, loadInventory } from "./load.ts";
export { selectHosts } from "./patterns.ts";
export { secretValues } from "./secrets.ts";
export type { Host, Inventory } from "./types.ts";
export { clusterVar, hostFlag, hostVar, readFlag, varSource } from "./vars.ts";
