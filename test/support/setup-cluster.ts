import { down } from "../lab/lifecycle.ts";
import { buildOnce } from "./setup-api.ts";

export async function setup() {
  await buildOnce();
}

export async function teardown() {
  if (process.env.KEELHAUL_KEEP_LAB !== "1") await down();
}
