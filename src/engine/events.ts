import type { Disruption, Note, Result, UndoTime } from "../action.ts";
import type { FailureDetail, Finding } from "../errors.ts";

export interface TaskNode {
  name: string;
  needs: string[];
}

/** One step, on one host, for one item and attempt. */
export interface StepRef {
  /** Unique in the run, and the same after a resume. */
  key: string;
  /** The task of the outermost workflow. */
  task: string;
  host?: string;
  /** Its `name`, or else what it does. */
  title: string;
  action?: string;
}

export interface Failure extends StepRef, FailureDetail {
  message: string;
  /** file:line of the step. */
  source?: string;
  /** The host left the run, which went on without it. */
  tolerated?: boolean;
}

export interface OwedUndo {
  id: string;
  run: string;
  title: string;
  task: string;
  host?: string;
  /** Where it runs, if not on `host`. */
  at?: string;
  when: UndoTime;
  afterwards?: UndoTime;
  /** The step that recorded it, and the attempt of the block whose end it waits for. */
  key: string;
  block: string;
  step: Record<string, unknown>;
  /** What its conditions and template files name. */
  names?: Record<string, unknown>;
  /** It was made from a secret. */
  secret?: boolean;
  timeout?: number;
  retries?: number;
  /** Relative paths in the step start here. */
  file: string;
}

/** An undo that has not run: `owed` should have, `kept` is left on purpose. */
export interface Leftover {
  run: string;
  title: string;
  host?: string;
  state: "owed" | "kept";
  why: string;
  /** It waits for a `settle: later`. */
  later?: boolean;
}

export type RunStatus = "done" | "failed" | "refused" | "parked" | "interrupted";

/** How a run was asked for, so that `resume` can ask again. Secret parameters are only named. */
export interface Invocation {
  workflow: string;
  inventory?: string;
  params: Record<string, unknown>;
  secretParams: string[];
  limit?: string;
  kubeconfig?: string;
  context?: string;
}

export type EventBody =
  /** Starts every sitting: the first, a resume, or `undo`. */
  | {
      type: "run-started";
      run: string;
      workflow: string;
      sitting: "run" | "resume" | "undo";
      tasks: TaskNode[];
      user: string;
      machine: string;
      invocation: Invocation;
    }
  | { type: "cluster-identified"; identity: string }
  | { type: "task-started"; task: string }
  | { type: "task-finished"; task: string; status: "done" | "skipped" | "failed" | "stopped"; changed: boolean }
  /** A step fans out over hosts. A task may do so several times. */
  | { type: "hosts-started"; task: string; key: string; hosts: string[] }
  | { type: "host-finished"; task: string; key: string; host: string; status: "done" | "failed" | "stopped" }
  | ({ type: "step-started"; gate?: boolean } & StepRef)
  /** Not journaled. */
  | ({ type: "progress"; text: string; findings?: Finding[] } & StepRef)
  /** On disk before the change is made. */
  | ({
      type: "intent";
      try: number;
      summary: string;
      detail?: string;
      diff?: string;
      disruptions?: Disruption[];
      memo?: unknown;
    } & StepRef)
  | ({
      type: "step-finished";
      status: "changed" | "right" | "passed" | "skipped";
      note?: string;
      result?: Result;
      /** The result held a secret, so it is not here. */
      withheld?: boolean;
    } & StepRef)
  /** `run-finished` lists the failures that counted; a retry or `recover` may still mend this one. */
  | ({ type: "step-failed" } & Failure)
  /** Ended early because the run stopped or parked. */
  | ({ type: "step-stopped"; reason: string } & StepRef)
  /** An `if`, a list of hosts or items, a round or an approval, for a resume to follow. */
  | { type: "decided"; key: string; value: unknown }
  | { type: "undo-owed"; undo: OwedUndo }
  /** `abandons`: its block had not ended well, so a resume starts that block again. */
  | { type: "undo-started"; id: string; title: string; task: string; host?: string; abandons?: string }
  | {
      type: "undo-finished";
      id: string;
      title: string;
      task: string;
      host?: string;
      /** `dropped`: it was for a failure that did not come. */
      status: "done" | "failed" | "dropped";
      message?: string;
    }
  | ({ type: "note"; task?: string; host?: string } & Note)
  | {
      type: "run-finished";
      run: string;
      status: RunStatus;
      /** Steps that changed something, in this sitting. */
      changes: number;
      failures: Failure[];
      leftovers: Leftover[];
      /** The questions that a parked run waits on. */
      approvals: string[];
      outputs: Record<string, unknown>;
    };

/** Plain JSON with no secret in it. `time` is epoch milliseconds. */
export type RunEvent = EventBody & { time: number };
export type EventOf<Type extends RunEvent["type"]> = Extract<RunEvent, { type: Type }>;
