import type { HostReader, HostWriter } from "../host/types.ts";
import type { Kube } from "../kube/types.ts";

export interface LockOptions {
  /** Named in the refusal that another run gets. A resume has the same `run`. */
  holder: { run: string; workflow: string; user: string; machine: string };
  controlPlanes: HostWriter[];
  /** The other hosts. They are contacted only on a takeover, to wait for the dead run's detached commands. */
  otherHosts?: HostReader[];
  /** Absent when the run has no cluster. */
  kube?: Kube;
  /** `--force-lock`: go on without a majority. It never overrides a live holder. */
  force: boolean;
  /** `urgent`: it explains a wait, so it cannot be held back until the run has begun. */
  say(this: void, text: string, options?: { urgent: boolean }): void;
}

export interface Lock {
  /** At the start. Throws Refused if a live run holds it. Hosts that are down are no reason to refuse yet. */
  acquire(signal: AbortSignal): Promise<void>;
  /** Before each change; free while the lock is held. Takes a lost lock again, or throws Refused. */
  ensure(signal: AbortSignal, options?: { outlivesLock?: boolean }): Promise<void>;
  release(): Promise<void>;
}
