// The files in fixtures/0.1.0 are as that release wrote them, in /srv/ops. They must never be written anew.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workspace } from "../support/workspace.ts";

const PASSWORD = ["--set", "password=open-sesame"];

function stored(...names) {
  const space = workspace();
  for (const name of names) {
    cpSync(join(import.meta.dirname, "../fixtures/0.1.0", name), space.path(name), { recursive: true });
  }
  return space;
}

test("a run that 0.1.0 left when killed, in a loop and with an undo owed, is listed, reported and resumed", async () => {
  const space = stored("inventory.yaml", "state");
  const keelhaul = (...args) => space.keelhaul([...args, "--state-dir", "state"]);
  const runs = async () => JSON.parse((await keelhaul("runs", "-o", "json")).stdout);
  expect(await runs()).toMatchObject([{ workflow: "stored", user: "ops", status: "killed" }]);
  expect((await keelhaul("runs")).output).toMatch(/Still owed[^]*Log out/);

  expect(await keelhaul("report", "--out", "page.html")).toMatchObject({ code: 0 });
  for (const words of ["Handle a", "Handle b", "Log out"]) expect(space.read("page.html")).toContain(words);

  expect(await keelhaul("resume", ...PASSWORD)).toMatchObject({ code: 0 });
  expect(space.lines("log")).toEqual(["hello b", "hello c", "log out open-sesame"]);
  expect(space.read("conf")).toBe("level=2\n");
  expect(await runs()).toMatchObject([{ status: "done" }]);
  expect((await keelhaul("runs")).output).not.toContain("owed");
});

test("a plan that 0.1.0 saved still holds, runs, and is refused after a drift", async () => {
  const space = stored("inventory.yaml", "flow.yaml", "plan.json");
  const run = () => space.keelhaul(["run", "plan.json", "--yes", ...PASSWORD]);
  expect(await run()).toMatchObject({ code: 0 });
  expect(space.lines("log")).toEqual(["prepare", "hello a", "hello b", "hello c", "log out open-sesame"]);
  space.write("conf", "level=3\n");
  expect(await run()).toMatchObject({ code: 4, stderr: expect.stringContaining("no longer holds") });
});
