import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const USUAL_INVENTORIES = ["inventory.yaml", "inventory.yml", "inventory.ini"];

export interface Places {
  inventory?: string;
  stateDir?: string;
}

/** The one given, or `KEELHAUL_INVENTORY`, or one with the usual name in the current folder. */
export function inventoryPath({ inventory }: Places): string | undefined {
  const path = inventory ?? (process.env.KEELHAUL_INVENTORY || USUAL_INVENTORIES.find((name) => existsSync(name)));
  return path ? resolve(path) : undefined;
}

export function stateDirOf(places: Places): string {
  const inventory = inventoryPath(places);
  return resolve(places.stateDir ?? join(inventory ? dirname(inventory) : ".", ".keelhaul"));
}
