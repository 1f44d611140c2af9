import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { disagreements, writesIn } from "../support/plan-check.ts";
import { projectRoot } from "../support/tools.ts";

const filesIn = (folder, ending) =>
  readdirSync(join(projectRoot, folder), { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(ending));

const builtIns = filesIn("workflows", ".yaml")
  .filter((name) => !/^(parts|files)\//.test(name))
  .map((name) => name.replace(/\.yaml$/, ""));

const checked = ["test/api", "test/cluster"]
  .flatMap((folder) => filesIn(folder, ".test.ts").map((name) => readFileSync(join(projectRoot, folder, name), "utf8")))
  .flatMap((text) => [...text.matchAll(/lanThenRun(?:On)?\(\s*(?:[\w.]+,\s*)?"([\w/-]+)"/g)].map(([, name]) => name));

test.each(builtIns)("a test compares the plan of %s with its run", (name) => {
  expect(checked).toContain(name);
});

const line = (state, more = {}) => ({ step: "t/do/0", hosts: ["a"], state, title: "write", action: "file", ...more });
const intent = (key, host) => ({ type: "intent", key, host, title: "write" });

test("a change where the plan saw none is a disagreement, also inside a skipped block", () => {
  expect(disagreements({ lines: [line("right")] }, [intent("t/do/@a/0", "a")])).toHaveLength(1);
  expect(disagreements({ lines: [line("skipped")] }, [intent("t/do/@a/0/2", "a")])).toHaveLength(1);
  expect(disagreements({ lines: [line("right")] }, [intent("t/do/@b/0", "b"), intent("t/do/@a/01", "a")])).toEqual([]);
});

test("an announced change must be made on each host, unless the line is provisional", () => {
  const events = [intent("t/do/@a/0", "a")];
  expect(disagreements({ lines: [line("change")] }, events)).toEqual([]);
  expect(disagreements({ lines: [line("change", { hosts: ["a", "b"] })] }, events)).toHaveLength(1);
  expect(disagreements({ lines: [line("change", { provisional: true })] }, [])).toEqual([]);
});

test("only reads and dry runs are harmless", () => {
  const requests = [
    ["list", "/api/v1/pods"],
    ["patch", "/api/v1/nodes/a?fieldManager=keelhaul&dryRun=All"],
    ["patch", "/api/v1/nodes/a"],
  ];
  const events = requests.map(([verb, requestURI]) => ({ verb, requestURI, auditID: "1" }));
  expect(writesIn(events)).toEqual(["patch /api/v1/nodes/a 1"]);
});
