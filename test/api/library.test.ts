import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { projectRoot } from "../support/tools.ts";
import { localHosts, workspace } from "../support/workspace.ts";

const [program, action, flow] = [
  ...readFileSync(join(projectRoot, "docs/library.md"), "utf8").matchAll(/^```\w+\n([^]*?)^```/gm),
].map(([, block]) => block);

function project(files = {}) {
  const space = workspace({
    "main.mjs": program,
    "banner.mjs": action,
    "flow.yaml": flow,
    "inventory.yaml": localHosts("workers", 1),
    ...files,
  });
  mkdirSync(space.path("node_modules"));
  symlinkSync(projectRoot, space.path("node_modules/keelhaul"));
  return space;
}

test("the manual's program runs the manual's action, and the command line then finds nothing to do", async () => {
  const space = project();
  const { stdout, output } = await space.start([], {}, "main.mjs").ended;
  expect(stdout, output).toMatch(/^1 to change\nrun-started\n[^]*intent\n[^]*run-finished\ndone\n$/);
  expect(space.read(".keelhaul/banner")).toBe("hello");
  expect((await space.keelhaul(["plan", "flow.yaml", "--set", "text=hello", "--exit-code"])).code).toBe(0);
});

test("a user's action is validated like a built-in one, and its refusal is a refusal", async () => {
  const refusing = action
    .replace("{ defineAction,", "{ Refused, defineAction,")
    .replace("const now =", 'throw new Refused("not today"); const now =');
  const space = project({ "banner.mjs": refusing, "typo.yaml": flow.replace("path:", "pth:") });
  expect(await space.keelhaul(["validate", "typo.yaml"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('did you mean "path"'),
  });
  expect((await space.keelhaul(["run", "flow.yaml", "--set", "text=a", "--yes"])).code).toBe(4);
});
