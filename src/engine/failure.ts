import { messageOf, type Position, Refused, StepFailed } from "../errors.ts";
import { Failed, type Halt, isHalt } from "./control.ts";
import type { Failure, StepRef } from "./events.ts";
import type { Frame } from "./frame.ts";

/** Reports an error as this step's failure, unless it has been reported already or is no failure. */
export function reportFailure(frame: Frame, ref: StepRef, position: Position, error: unknown): Halt {
  if (isHalt(error)) return error;
  const detail = error instanceof StepFailed ? error.detail : { reason: "other" as const };
  const failure: Failure = {
    ...ref,
    ...detail,
    message: messageOf(error),
    source: `${position.file}:${position.line}`,
  };
  if (frame.secret && failure.output) failure.output = "(hidden: this step is secret)";
  frame.sitting.emit({ type: "step-failed", ...failure });
  return new Failed([failure], { final: detail.reason === "unknown-outcome", refused: error instanceof Refused });
}
