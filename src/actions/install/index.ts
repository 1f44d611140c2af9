import type { Action } from "../../action.ts";
import { preflight } from "./preflight.ts";

export const installActions: Action[] = [preflight];
