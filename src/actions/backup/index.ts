import type { Action } from "../../action.ts";
import { backup } from "./backup.ts";
import { canRestore } from "./can-restore.ts";
import { etcdStage, etcdSwap, etcdUnswap } from "./etcd-restore.ts";

export const backupActions: Action[] = [backup, canRestore, etcdStage, etcdSwap, etcdUnswap];
