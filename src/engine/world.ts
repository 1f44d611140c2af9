import type { HostPool } from "../host/types.ts";
import type { Host, Inventory } from "../inventory/types.ts";
import type { History } from "../journal/history.ts";
import type { Kube } from "../kube/types.ts";
import type { Secrets } from "../secrets.ts";
import type { Loader } from "../workflow/loader.ts";
import type { RunEvent } from "./events.ts";

/** What the engine is handed. It makes none of these, and knows only their interfaces. */
export interface World {
  runId: string;
  stateDir: string;
  inventory: Inventory;
  /** The hosts that `--limit` leaves. */
  limit?: Set<string>;
  loader: Loader;
  secrets: Secrets;
  hosts: HostPool;
  cluster: { reader: Kube; writer: Kube };
  nodeOf(host: Host, signal: AbortSignal): Promise<string>;
}

export interface Recorder {
  append(event: RunEvent): void;
  flush(): Promise<void>;
}

/** Another run on this cluster that has undos left, with its journal open. */
export interface EarlierRun extends Recorder {
  history: History;
}

/** What a run needs beyond that, and a plan does not get. */
export interface RunServices {
  journal: Recorder;
  history: History;
  onEvent(event: RunEvent): void;
  /** Throws Refused if the lock is not held and cannot be taken. */
  beforeChange(signal: AbortSignal, options: { outlivesLock?: boolean }): Promise<void>;
  /** Each is given once. More may follow, when the cluster can be told later in the run. */
  earlierRuns(): Promise<EarlierRun[]>;
  /** Who agreed; false for a no. Absent when there is nobody to ask. */
  ask?(question: string, signal: AbortSignal): Promise<string | false>;
  /** `resume --approve`: who agrees to what the run is parked on. */
  approver?: string;
  /** `resume --skip`. */
  skip: string[];
  /** What the user says of a change whose outcome is unknown. */
  unknownOutcome?: "rerun" | "assume-done";
}
