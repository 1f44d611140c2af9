import { defineConfig } from "vitest/config";

const layer = (name, options = {}) => ({ test: { name, include: [`test/${name}/**/*.test.ts`], ...options } });

export default defineConfig({
  test: {
    projects: [
      layer("unit", { testTimeout: 30_000, sequence: { groupOrder: 0 } }),
      layer("api", { testTimeout: 90_000, hookTimeout: 300_000, sequence: { groupOrder: 1 } }),
      layer("cluster", {
        testTimeout: 420_000,
        hookTimeout: 900_000,
        fileParallelism: false,
        sequence: { groupOrder: 2 },
      }),
    ],
  },
});
