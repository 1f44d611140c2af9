import type { Action } from "../../action.ts";
import { canDrain } from "./can-drain.ts";
import { cordon } from "./cordon.ts";
import { drain } from "./drain.ts";
import { uncordon } from "./uncordon.ts";

export const lifecycleActions: Action[] = [drain, cordon, uncordon, canDrain];
