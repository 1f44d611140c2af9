import { dirname } from "node:path";

/** This code runs from src/ or from dist/, which are both at the top of the package. */
export const packageRoot = dirname(import.meta.dirname);
