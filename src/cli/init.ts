import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { InvalidInput, Refused } from "../errors.ts";
import { packageRoot } from "../package-root.ts";
import { print } from "../report/print.ts";
import { createLoader } from "../runtime/job.ts";
import { suggest } from "../source/suggest.ts";
import { builtInFolder, builtInNames } from "../workflow/sources.ts";
import { EXIT } from "./exit-codes.ts";
import type { Handler } from "./flags.ts";

/** `files` maps each new path to its source. Writes all or none, and never over a file that differs. */
function copyOut(files: Map<string, string>): void {
  const taken = [...files].filter(([to, from]) => existsSync(to) && !readFileSync(to).equals(readFileSync(from)));
  if (taken.length > 0)
    throw new Refused(`Nothing was written: ${taken.map(([to]) => to).join(", ")} would be overwritten.`);
  for (const [to, from] of files) {
    mkdirSync(dirname(to), { recursive: true });
    writeFileSync(to, readFileSync(from));
    print(`wrote ${to}`);
  }
}

export const init: Handler = async ([folder = "."]) => {
  copyOut(
    new Map([
      [join(folder, "inventory.yaml"), join(packageRoot, "inventory.example.yaml")],
      [join(folder, "hello.yaml"), join(builtInFolder, "files/starter/hello.yaml")],
    ]),
  );
  print("\nPut your own hosts in inventory.yaml. Then, in that folder: keelhaul plan install");
  return EXIT.done;
};

export const copy: Handler = async ([name = "", folder = "workflows"]) => {
  const names = builtInNames();
  if (!names.includes(name))
    throw new InvalidInput({ message: `no built-in workflow is named "${name}"`, hint: suggest(name, names) });
  const loader = createLoader();
  await loader.load(name, builtInFolder);
  copyOut(
    new Map([...loader.library.sources.named].map((path) => [join(folder, relative(builtInFolder, path)), path])),
  );
  print(`\nEdit it, then: keelhaul plan ${join(folder, `${name}.yaml`)}`);
  return EXIT.done;
};
