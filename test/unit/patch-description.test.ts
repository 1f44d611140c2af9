import { expect, test } from "vitest";
import { patch } from "../../src/actions/kube/patch.ts";

test.each(["Secret", "secrets", "secrets.v1.", "Secret.v1"])("an offline plan hides a patch of the kind %s", (kind) => {
  const { detail } = patch.describe({ patch: { kind, name: "a", merge: { stringData: { key: "hunter2" } } } });
  expect(detail).toBeUndefined();
});
