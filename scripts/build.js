import { rm, readdir } from "node:fs/promises";
import { build } from "esbuild";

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
