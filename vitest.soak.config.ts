import { defineConfig } from "vitest/config";

// Longer proofs on the lab. They are not part of CI.
export default defineConfig({
  test: {
    include: ["test/soak/**/*.test.ts"],
    globalSetup: "test/support/setup-cluster.ts",
    testTimeout: 3_600_000,
    hookTimeout: 900_000,
    fileParallelism: false,
  },
});
