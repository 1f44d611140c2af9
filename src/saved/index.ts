import type { Evidence } from "../diagnosis/index.ts";

export function loadSaved(_path: string): Evidence {
  throw new Error("reading saved objects is not written yet");
}
