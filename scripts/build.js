import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build, transform } from "esbuild";

/** Modules that the bundle does without, with what stands in for each. */
const STAND_INS = [
  // Libraries load these, and keelhaul never calls them. client-node only reads credentials here.
  [/zod.v4.locales.index\.js$/, 'export { default as en } from "./en.js";'],
  [/client-node.dist.gen.index\.js$/, "export let createConfiguration, ServerConfiguration;"],
  [/node-fetch.lib.index\.m?js$/, "export let Headers;"],
  // Code from V8's cache cannot call import(), so load-chunk.js lends its own.
  [/src.workflow.import-module\.ts$/, "export const importModule = __import;"],
];

const standIns = {
  name: "stand-ins",
  setup(bundler) {
    for (const [filter, contents] of STAND_INS) bundler.onLoad({ filter }, () => ({ contents }));
  },
};

const compact = { platform: "node", target: "node20", minifySyntax: true, minifyWhitespace: true, logLevel: "warning" };

// Split into chunks, so that a command loads only the libraries that it uses. esbuild splits only ES modules.
const { outputFiles, metafile } = await build({
  ...compact,
  entryPoints: { cli: "src/cli/main.ts", library: "src/index.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  // Its Node build is CommonJS, which can be neither trimmed nor imported lazily by name.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  plugins: [standIns],
  metafile: true,
  write: false,
});

/** Node 20 has no code cache for ES modules, so a chunk becomes a function that load-chunk.js calls. */
async function asFunction(module) {
  const { code } = await transform(module, {
    ...compact,
    format: "cjs",
    supported: { "dynamic-import": false },
    define: { "import.meta.dirname": "__dirname", "import.meta.url": "__filename" },
  });
  return `(function(module,require,__import,__dirname,__filename){"use strict";${code}})`;
}

/** Every function is compiled now, not at its first call. V8 takes a cache only under the flags that saved it. */
function codeCacheOf(source, filename) {
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  setFlagsFromString("--lazy");
  return script.createCachedData();
}

const load = (chunk) => `require("./load-chunk.js")("./${chunk}.js")`;
const exported = metafile.outputs["dist/library.js"].exports;
const files = new Map([
  // Starting Node's loader for ES modules alone takes a tenth of a quick command's time.
  ["package.json", '{ "type": "commonjs" }\n'],
  ["types/package.json", '{ "type": "module" }\n'],
  ["load-chunk.js", await readFile("scripts/load-chunk.cjs")],
  ["keelhaul.js", `#!/usr/bin/env node\n${load("cli")};\n`],
  // The command and the library share their chunks, so a user's action throws the very classes that the command knows.
  [
    "index.js",
    `const all = ${load("library")};\n${exported.map((name) => `exports.${name} = all.${name};\n`).join("")}`,
  ],
]);
for (const { path, text } of outputFiles) {
  const source = await asFunction(text);
  const name = basename(path);
  files.set(`${name}.cache`, codeCacheOf(source, `keelhaul/dist/${name}`)).set(name, source);
}

await mkdir("dist/types", { recursive: true });
for (const [name, content] of files) {
  // V8 does not check a cache for damage, so none is ever seen half written.
  await writeFile(`dist/${name}.new`, content, { mode: name === "keelhaul.js" ? 0o755 : 0o644 });
  await rename(`dist/${name}.new`, `dist/${name}`);
}
for (const name of await readdir("dist")) {
  if (name !== "types" && !files.has(name)) await rm(`dist/${name}`, { recursive: true });
}
