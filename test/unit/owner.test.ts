import * as fs from "node:fs";
import { hostname } from "node:os";
import { expect, test, vi } from "vitest";
import { claim, liveOwner } from "../../src/journal/owner.ts";
import { workspace } from "../support/workspace.ts";

vi.mock("node:fs", { spy: true });

const claimOf = (file, pid) => JSON.stringify({ machine: hostname(), pid, inode: fs.statSync(file).ino });
const NO_PROCESS = 2 ** 22 + 1;

function leftByDeadRun() {
  const file = workspace({ owner: "" }).path("owner");
  fs.writeFileSync(file, claimOf(file, NO_PROCESS));
  return file;
}

test("a dead owner's run is taken over, and is then refused to the next", () => {
  const file = leftByDeadRun();
  const release = claim(file, "r");
  expect(liveOwner(file).pid).toBe(process.pid);
  expect(() => claim(file, "r")).toThrow(`still going, as process ${process.pid}`);
  release();
  expect(liveOwner(file)).toBeUndefined();
});

test("of two that find a run free at the same instant, the later gives way", () => {
  const file = leftByDeadRun();
  const append = (path, text) => fs.writeFileSync(path, text, { flag: "a" });
  vi.mocked(fs.appendFileSync)
    .mockImplementationOnce(append)
    .mockImplementationOnce((path, text) => append(path, `\n${claimOf(file, process.ppid)}${String(text)}`));
  expect(() => claim(file, "r")).toThrow(`still going, as process ${process.ppid}`);
});
