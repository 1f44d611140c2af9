import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { createProgram } from "../../src/cli/program.ts";
import { loadInventory } from "../../src/inventory/index.ts";
import { createLoader } from "../../src/runtime/job.ts";
import { builtInNames } from "../../src/workflow/sources.ts";
import { workspace } from "../support/workspace.ts";

const root = join(import.meta.dirname, "../..");
const manual = readdirSync(join(root, "docs"), { recursive: true, encoding: "utf8" }).map((name) => `docs/${name}`);
const pages = ["README.md", ...manual].filter((name) => name.endsWith(".md"));
const textOf = (page) => readFileSync(join(root, page), "utf8");
const blocks = (page, language) =>
  [...textOf(page).matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, "gm"))].map(([, block]) => block);

/** An example shows a part, so it may name files, parameters and steps that it does not show. */
const NOT_SHOWN = /no such file|params has no|vars has no|not the id of an earlier step|neither a built-in/;

describe.each(pages)("%s", (page) => {
  test("its YAML examples are valid workflows, steps or inventories", async () => {
    // test/api/library.test.ts runs these.
    for (const block of page === "docs/library.md" ? [] : blocks(page, "yaml")) {
      const value = parse(block);
      const space = workspace({ "example.yaml": Array.isArray(value) ? stringify({ steps: value }) : block });
      if (Array.isArray(value) || value.tasks || value.steps) {
        const { problems } = await createLoader().read("example.yaml", space.folder);
        expect(
          problems.map(({ message }) => message).filter((message) => !NOT_SHOWN.test(message)),
          block,
        ).toEqual([]);
      } else if (value.all || value.control_plane || value.workers) {
        expect(loadInventory(space.path("example.yaml")).files, block).toHaveLength(1);
      }
    }
  });

  test("its commands, flags and parameters exist", async () => {
    const { commands } = createProgram(new AbortController().signal, () => {});
    const inline = [...textOf(page).matchAll(/`(keelhaul [^`]+)`/g)].map(([, line]) => line);
    const lines = [...blocks(page, "sh").join("").replaceAll("\\\n", "").split("\n"), ...inline];
    for (const line of lines.filter((each) => /^(npx )?keelhaul [a-z]/.test(each))) {
      const [name, ...words] = line.replace(/^(npx )?keelhaul | [#|>].*/g, "").split(/\s+/);
      const command = commands.find((each) => each.name() === name);
      const known = command?.options.flatMap(({ short, long }) => [short, long]) ?? [];
      expect(command, line).toBeDefined();
      expect([...known, "--help"], line).toEqual(
        expect.arrayContaining(words.filter((word) => /^--?[a-z-]+$/.test(word))),
      );
      if (!builtInNames().includes(words[0])) continue;
      const { params } = await createLoader().load(words[0], root);
      expect([...params.keys()], line).toEqual(
        expect.arrayContaining([...line.matchAll(/--set '?(\w+)=/g)].map(([, key]) => key)),
      );
    }
  });

  test("its links lead somewhere", () => {
    const links = [
      ...textOf(page)
        .replace(/```[^]*?```|`[^`\n]*`/g, "")
        .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
    ];
    const anchorsOf = (file) =>
      [...textOf(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    const broken = links.filter(([, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      return !existsSync(join(root, file)) || (anchor && !anchorsOf(file).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });
});
