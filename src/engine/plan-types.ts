import type { Disruption, Note } from "../action.ts";
import type { Leftover, TaskNode } from "./events.ts";

/**
 * - `right`: already so, or a read that worked.
 * - `passes`, `waits`: a gate, as things stand.
 * - `deferred`: depends on an earlier change. `unknown`: could not be read.
 * - `fails`: the run would stop here.
 */
export type PlanState = "change" | "right" | "skipped" | "passes" | "waits" | "deferred" | "unknown" | "fails";

/** One step's result, for all the hosts that share it. */
export interface PlanLine {
  task: string;
  /** The step's place in the workflow: its event key without host or attempt. */
  step: string;
  /** Empty for a step that runs on no host. */
  hosts: string[];
  state: PlanState;
  action?: string;
  /** It changes something, if it runs. */
  changes: boolean;
  title: string;
  /** What exactly will change, where that says more than the title. */
  summary?: string;
  /** Why it is skipped, deferred or unknown, or what it waits for. */
  reason?: string;
  detail?: string;
  diff?: string;
  /** Read before an earlier change that is still to come, so the run may find otherwise. */
  provisional?: boolean;
  /** It is itself an undo, and `reason` says when it runs. */
  isUndo?: boolean;
  /** What puts it back, and when. */
  undos?: string[];
}

export interface PlannedDisruption {
  kind: Disruption["kind"];
  task: string;
  /** In the order of the run. */
  targets: string[];
  atOnce: number;
  /** False when it hangs on something that is deferred or unknown. */
  certain: boolean;
}

export interface Plan {
  workflow: string;
  offline: boolean;
  /** The hash of the cluster's CA. */
  cluster?: string;
  /** In an order that respects `needs`. */
  tasks: TaskNode[];
  lines: PlanLine[];
  disruptions: PlannedDisruption[];
  blockers: string[];
  notes: Note[];
  /** What earlier runs have left. */
  leftovers: Leftover[];
  /** Steps by state, each host counted. */
  counts: Record<PlanState, number>;
}
