import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { canRun } from "./test/support/layers.ts";

const layer = (name, options = {}) => ({ test: { name, include: [`test/${name}/**/*.test.ts`], ...options } });
const layerIfPossible = (name, options) => (canRun(name) ? [layer(name, options)] : []);

/** The cluster that this file installs is the snapshot that the other cluster tests start from. */
const installs = ({ moduleId }) => Number(moduleId.endsWith("test/cluster/install.test.ts"));

class InstallFirst extends BaseSequencer {
  override async sort(files) {
    return (await super.sort(files)).sort((a, b) => installs(b) - installs(a));
  }
}

export default defineConfig({
  test: {
    // These tests mostly wait on servers.
    maxWorkers: 3,
    sequence: { sequencer: InstallFirst },
    projects: [
      layer("unit", { testTimeout: 30_000, sequence: { groupOrder: 0 } }),
      ...layerIfPossible("api", {
        globalSetup: "test/support/setup-api.ts",
        testTimeout: 90_000,
        hookTimeout: 300_000,
        sequence: { groupOrder: 1 },
      }),
      ...layerIfPossible("cluster", {
        globalSetup: "test/support/setup-cluster.ts",
        testTimeout: 420_000,
        hookTimeout: 900_000,
        fileParallelism: false,
        sequence: { groupOrder: 2 },
      }),
    ],
  },
});
