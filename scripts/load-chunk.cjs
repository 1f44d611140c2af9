// Shipped as dist/load-chunk.js. Loads the bundle's chunks with the code that build.js compiled for them.
const { readFileSync } = require("node:fs");
const path = require("node:path");
const { Script } = require("node:vm");

const chunks = new Map();

function loadChunk(name) {
  if (!name.startsWith("./")) return require(name);
  if (!chunks.has(name)) {
    const filename = path.join(__dirname, name);
    // Under another version of Node, V8 ignores the cache and compiles the text.
    const cachedData = readFileSync(`${filename}.cache`);
    const run = new Script(readFileSync(filename, "utf8"), { filename, cachedData }).runInThisContext();
    const chunk = { exports: {} };
    run(chunk, loadChunk, (url) => import(url), __dirname, filename);
    chunks.set(name, chunk.exports);
  }
  return chunks.get(name);
}

module.exports = loadChunk;
