import { existsSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "../../../shared/outside");

/** Real files from other projects. They lie beside the checkout, so a plain clone has none. */
export const hasOutside = existsSync(root);
export const outside = (...path) => join(root, ...path);

if (!hasOutside) console.warn("Skipping the tests that read ../shared/outside: that folder is not here.");
