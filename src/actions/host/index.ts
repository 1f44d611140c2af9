import type { Action } from "../../action.ts";

export const hostActions: Action[] = [];
