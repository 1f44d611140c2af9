import { rm, readdir } from "node:fs/promises";
import { build } from "esbuild";

/** Modules that libraries load and keelhaul never calls, with what stands in for each. A megabyte less to parse. */
const UNUSED = [
  [/zod.v4.locales.index\.js$/, 'export { default as en } from "./en.js";'],
  // client-node's generated clients and their fetch: it only reads credentials here.
  [/client-node.dist.gen.index\.js$/, "export let createConfiguration, ServerConfiguration;"],
  [/node-fetch.lib.index\.m?js$/, "export let Headers;"],
];

const withoutUnused = {
  name: "without-unused",
  setup(bundler) {
    for (const [filter, contents] of UNUSED) bundler.onLoad({ filter }, () => ({ contents }));
  },
};

// Split into chunks, so that a command loads only the libraries that it uses.
const { metafile } = await build({
  entryPoints: { keelhaul: "src/cli/main.ts", index: "src/index.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // Its Node build is CommonJS, which can be neither trimmed nor imported lazily by name.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  plugins: [withoutUnused],
  minifySyntax: true,
  minifyWhitespace: true,
  metafile: true,
  logLevel: "warning",
  banner: {
    js: 'import{createRequire as __require_from}from"node:module";const require=__require_from(import.meta.url);',
  },
});

for (const name of await readdir("dist")) {
  if (name.endsWith(".js") && !metafile.outputs[`dist/${name}`]) await rm(`dist/${name}`);
}
