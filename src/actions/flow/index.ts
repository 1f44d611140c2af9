import type { Action } from "../../action.ts";
import { approve } from "./approve.ts";
import { assert } from "./assert.ts";
import { letValues } from "./let.ts";
import { note } from "./note.ts";

export const flowActions: Action[] = [assert, letValues, note, approve];
