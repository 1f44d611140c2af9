import type { Failure } from "./events.ts";

/** Carries failures that have been reported up through the blocks around them. */
export class Failed extends Error {
  readonly failures: Failure[];
  /** Trying again could do harm or cannot help: a refusal, an unknown outcome, a full disk. */
  readonly final: boolean;
  readonly refused: boolean;

  constructor(failures: Failure[], { final = false, refused = false } = {}) {
    super(failures[0]?.message);
    this.failures = failures;
    this.final = final || refused;
    this.refused = refused;
  }
}

/** The run is ending for a cause that lies elsewhere. */
export class Stopped extends Error {}

/** An approval has nobody to ask. Blocks stay as they are, with their undos unrun. */
export class Parked extends Error {}

export type Halt = Failed | Stopped | Parked;

export const isHalt = (error: unknown): error is Halt =>
  error instanceof Failed || error instanceof Stopped || error instanceof Parked;

/** What comes of several branches that ended badly: failures count before a stop, and a stop before a park. */
export function worstOf(errors: unknown[]): unknown {
  const bug = errors.find((error) => !isHalt(error));
  if (bug) return bug;
  const failed = errors.filter((error) => error instanceof Failed);
  if (failed.length === 0) return errors.find((error) => error instanceof Stopped) ?? errors[0];
  return new Failed([...new Set(failed.flatMap(({ failures }) => failures))], {
    final: failed.some(({ final }) => final),
    refused: failed.every(({ refused }) => refused),
  });
}
