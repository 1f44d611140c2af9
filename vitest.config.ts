import { defineConfig } from "vitest/config";
import { canRun } from "./test/support/layers.ts";

const layer = (name, options = {}) => ({ test: { name, include: [`test/${name}/**/*.test.ts`], ...options } });
const layerIfPossible = (name, options) => (canRun(name) ? [layer(name, options)] : []);

export default defineConfig({
  test: {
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
