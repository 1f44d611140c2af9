import type { Action } from "../../action.ts";

export const lifecycleActions: Action[] = [];
