import type { Action } from "../../action.ts";

export const kubeActions: Action[] = [];
