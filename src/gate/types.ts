import type { Note } from "../action.ts";
import type { Finding } from "../errors.ts";
import type { KubeObject } from "../kube/object.ts";
import type { Kube, Selection } from "../kube/types.ts";
import type { Verdict } from "../readiness/index.ts";
import type { HostAccess } from "./hosts.ts";

export interface Target extends Selection {
  /** Exactly these, and each must be there. */
  names?: string[];
  /** Only the objects with these uids count, and not newer ones of the same name. */
  uids?: string[];
}

export interface Predicate {
  source: string;
  /** Throws a StepFailed, whose `detail.missingKey` is set when a key was absent. */
  test(object: KubeObject): unknown;
}

/** What each object must show. */
export interface Demands {
  /** To be gone. */
  absent?: boolean;
  /** Replaces the kind's rule, but not the freshness checks. */
  until?: Predicate;
  failIf?: Predicate;
  /** A Node's boot ids from before a reboot. */
  bootIdNot?: string[];
  /** A static pod's hashes from before its manifest changed. */
  hashNot?: string[];
}

/** With no `count`, `atLeast`, `onNodes` or `absent`: something matches, and all that matches is ready. */
export interface Gate extends Demands {
  targets: Target[];
  /** Exactly this many match, and all are ready. */
  count?: number;
  /** This many are ready, whatever the others do. */
  atLeast?: number;
  /** A ready one is on each of these nodes. */
  onNodes?: string[];
  /** Milliseconds for which the gate must hold without a break. */
  stableFor?: number;
}

/** An action's context is one. */
export interface GateContext {
  kube: Kube;
  signal: AbortSignal;
  progress?(text: string, findings?: Finding[]): void;
  note?(note: Note): void;
}

export interface WaitOptions extends HostAccess {
  /** False: a stalled or failed gate gives its reason, and looks for no root cause. */
  diagnose?: boolean;
}

export interface Assessment extends Verdict {
  /** Why the objects could not be read. */
  error?: unknown;
}
