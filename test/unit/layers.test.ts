import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";

const src = join(import.meta.dirname, "../../src");
const files = readdirSync(src, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".ts"))
  .map((name) => ({ name, text: readFileSync(join(src, name), "utf8") }));
const folderOf = (name) => (name.includes("/") ? name.split("/")[0] : "");

/** The folders that a file takes code from. Types may come from anywhere. */
function imported({ name, text }) {
  const paths = [...text.matchAll(/^(?:import|export) (?!type)[^;]*?"(\.[^"]+)";|import\("(\.[^"]+)"\)/gm)];
  return paths.map(([, plain, lazy]) => folderOf(relative(src, join(src, dirname(name), plain ?? lazy))));
}

const ORDER = [
  ["cli"],
  ["report", "runtime"],
  ["engine"],
  ["journal", "workflow"],
  ["actions"],
  ["install", "upgrade", "backup"],
  ["gate", "drain", "lock", "control-plane"],
  ["saved", "diagnosis"],
  ["readiness"],
  ["kube"],
  ["host"],
  ["net", "inventory"],
  ["source"],
  [""],
];
const rankOf = (folder) => ORDER.findIndex((folders) => folders.includes(folder));

test("imports point one way", () => {
  const upward = files
    .filter(({ name }) => folderOf(name) !== "")
    .flatMap((file) =>
      imported(file)
        .filter((folder) => rankOf(folder) < rankOf(folderOf(file.name)))
        .map((folder) => `${file.name} → ${folder}`),
    );
  expect(files.map(({ name }) => folderOf(name)).filter((folder) => rankOf(folder) < 0)).toEqual([]);
  expect(upward).toEqual([]);
});

test("the engine knows no action, and nothing of Kubernetes", () => {
  const used = new Set(files.filter(({ name }) => folderOf(name) === "engine").flatMap(imported));
  expect(used).toEqual(new Set(["", "engine", "inventory", "journal", "source", "workflow"]));
});

test("only cli exits, and only report prints", () => {
  const where = (pattern) => new Set(files.filter(({ text }) => pattern.test(text)).map(({ name }) => folderOf(name)));
  expect(where(/process\.exit\(/)).toEqual(new Set(["cli"]));
  expect(where(/process\.std(out|err)(?!\.isTTY)/)).toEqual(new Set(["report"]));
});
