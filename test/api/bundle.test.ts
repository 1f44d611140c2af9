import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { expect, test } from "vitest";
import { projectRoot } from "../support/tools.ts";
import { workspace } from "../support/workspace.ts";

const cachesIn = (folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".cache"))
    .map((name) => join(folder, name));

test("V8 accepts every code cache of the build", () => {
  const caches = cachesIn(join(projectRoot, "dist"));
  const isRejected = (file) =>
    new Script(readFileSync(file.replace(/\.cache$/, ""), "utf8"), { cachedData: readFileSync(file) })
      .cachedDataRejected;
  expect(caches.length).toBeGreaterThan(10);
  expect(caches.filter(isRejected)).toEqual([]);
});

test("a moved package runs with the caches of another version of Node", async () => {
  const space = workspace();
  for (const name of ["dist", "workflows", "package.json"]) {
    cpSync(join(projectRoot, name), space.path(name), { recursive: true });
  }
  for (const file of cachesIn(space.path("dist"))) {
    const cache = readFileSync(file);
    // V8's version follows the four bytes of its magic number.
    cache[4] ^= 0xff;
    writeFileSync(file, cache);
  }
  const { code, output } = await space.start(["validate", "install"], {}, "dist/keelhaul.js").ended;
  expect({ code, output }).toEqual({ code: 0, output: "No mistakes in install.\n" });
});
