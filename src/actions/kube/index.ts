import type { Action } from "../../action.ts";
import { apply } from "./apply.ts";
import { deleteObjects } from "./delete.ts";
import { get } from "./get.ts";
import { patch } from "./patch.ts";
import { wait } from "./wait.ts";

export const kubeActions: Action[] = [wait, get, apply, patch, deleteObjects];
