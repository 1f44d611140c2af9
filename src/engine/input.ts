import { type Filling, fill } from "../workflow/expression/template.ts";
import type { ActionBody, Step } from "../workflow/types.ts";
import type { Frame } from "./frame.ts";
import { fillingOf, settled } from "./values.ts";

export interface ResolvedInput {
  /** Not yet through the action's schema. */
  written: unknown;
  name?: string;
  filling: Filling;
}

export function resolveInput(frame: Frame, step: Step, { input }: ActionBody): ResolvedInput | Promise<ResolvedInput> {
  const filling = fillingOf(frame, true);
  return settled(() => {
    // A gap in the name is no gap in the input.
    const name = step.name && (step.name.kind === "constant" ? step.name.value : fill(step.name, { ...filling }));
    return { written: fill(input, filling), name: typeof name === "string" ? name : undefined, filling };
  });
}
