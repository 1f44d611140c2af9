import { run } from "./processes.ts";
import { etcdDir, kubernetesDir, projectRoot, sshdRoot } from "./tools.ts";

/** Builds dist/keelhaul.js, once however many layers ask. */
export const buildOnce = () =>
  (globalThis[Symbol.for("keelhaul.build")] ??= run(process.execPath, ["scripts/build.js"], { cwd: projectRoot }));

export async function setup() {
  await Promise.all([buildOnce(), kubernetesDir(), etcdDir(), sshdRoot()]);
}
