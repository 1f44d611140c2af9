import type { Action } from "../../action.ts";

export const controlPlaneActions: Action[] = [];
