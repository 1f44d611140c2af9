import { type Action, type Description, type Inspection, isGate } from "../action.ts";
import { messageOf, Refused, StepFailed } from "../errors.ts";
import type { Template } from "../workflow/expression/template.ts";
import { NotKnown } from "../workflow/expression/values.ts";
import type { ActionBody, Step } from "../workflow/types.ts";
import { HIDDEN_CONTENT } from "./carry-out.ts";
import { readContext } from "./context.ts";
import { Deadline } from "./deadline.ts";
import { type Frame, type Outcome, outcomeOf, refOf, standIn } from "./frame.ts";
import { type ResolvedInput, resolveInput } from "./input.ts";
import { keepSecret } from "./perform.ts";
import { type Entry, type PlanBuilder, UNDO_TIMES } from "./plan-builder.ts";
import { parsed } from "./values.ts";

const OFFLINE = new NotKnown("unknown", "offline");

interface Described {
  input: unknown;
  /** Absent when a gap in the input leaves it unfit for the action. */
  description?: Description;
  needs: string[];
}

/** Most steps say the same on every host. */
const describedConstants = new WeakMap<ActionBody, Described>();

function describe(body: ActionBody, { written, filling }: ResolvedInput): Described {
  const known = describedConstants.get(body);
  if (known) return known;
  const { action } = body;
  const input = filling.gap ? action.input.safeParse(written).data : parsed(action.input, written);
  const description = input === undefined ? undefined : action.describe(input);
  const described = { input, description, needs: action.needs(written as Record<string, unknown>) };
  if (body.input.kind === "constant") describedConstants.set(body, described);
  return described;
}

/** A script is written out in the workflow, so it shows no secret even if its `env` holds one. */
function standsIn(input: Template, text?: string): boolean {
  if (input.kind === "constant") return Object.values(input.value as object).includes(text);
  return input.kind === "map" && input.entries.some(([, value]) => value.kind === "constant" && value.value === text);
}

/** An action in a plan: `inspect`, and a line that says what it found or why it could not. */
export async function preview(frame: Frame, step: Step, body: ActionBody): Promise<Outcome> {
  const plan = frame.sitting.plan as PlanBuilder;
  const { action } = body;
  const resolved = await resolveInput(frame, step, body);
  const { filling } = resolved;
  const { input, description, needs } = describe(body, resolved);
  const title = resolved.name ?? description?.summary ?? step.label;
  const changes = action.apply !== undefined;
  const hidden = () => filling.secret || frame.secret;
  const entry: Entry = { state: "unknown", title, action: action.name, changes, disruptions: description?.disruptions };
  if (changes) {
    entry.detail = hidden() && !standsIn(body.input, description?.detail) ? undefined : description?.detail;
    // A name alone does not tell a reviewer which file or URL is meant.
    if (resolved.name && needs.length > 0) entry.summary = description?.summary;
  }

  const place = needs.includes("host") ? (frame.at ?? frame.host)?.name : needs[0];
  const blind = description?.offline ? undefined : plan.offline ? OFFLINE : (filling.gap ?? frame.unsure);
  const unreachable = description?.offline || place === undefined ? undefined : plan.unreachable.get(place);
  if (!description || blind || unreachable)
    return previewFault(frame, step, entry, blind ?? unreachable ?? filling.gap);

  let inspection: Inspection<unknown>;
  try {
    const deadline = new Deadline(frame, action.timeout);
    const context = readContext({ frame, ref: refOf(frame, title, action.name), filling, deadline });
    inspection = await deadline.over(() => action.inspect(input, context));
  } catch (error) {
    if (frame.sitting.stopped) throw error;
    const lost = error instanceof StepFailed && error.detail.reason === "unreachable";
    if (lost && place !== undefined && needs.length === 1) plan.unreachable.set(place, error);
    return previewFault(frame, step, entry, filling.gap ?? error);
  }
  // The inspection may have read a secret too, in a template.
  if (hidden() && !standsIn(body.input, entry.detail)) entry.detail = undefined;
  return record(frame, step, action, entry, inspection, {
    gap: frame.unsure ?? filling.gap,
    hidden: hidden(),
    description,
  });
}

function record(
  frame: Frame,
  step: Step,
  action: Action,
  entry: Entry,
  inspection: Inspection<unknown>,
  { gap, hidden, description }: { gap?: NotKnown; hidden: boolean; description: Description },
): Outcome {
  const plan = frame.sitting.plan as PlanBuilder;
  const later = () => new NotKnown("deferred", step.id ?? entry.title);
  if (inspection.state === "change") {
    const { summary = entry.summary, detail = entry.detail, diff, undos } = inspection.change;
    const shown = hidden ? { detail: entry.detail, diff: diff && HIDDEN_CONTENT, hidden } : { detail, diff };
    const putBack = undos?.map(({ title, when, afterwards }) => `${title} (${UNDO_TIMES[afterwards ?? when]})`);
    // A command with no `unless` runs whatever the values in it turn out to be.
    const doubt = frame.unsure ?? (description.offline ? undefined : gap);
    const state = doubt ? { state: doubt.state, reason: doubt.message } : { state: "change" as const };
    plan.add(frame, Object.assign(entry, inspection.change, shown, state, { summary, undos: putBack }));
    frame.upstream.pending ??= entry.title;
    return standIn(doubt ?? true, later());
  }
  if (gap) return previewFault(frame, step, entry, gap);
  const quiet = { ...entry, summary: undefined, detail: undefined, disruptions: undefined };
  if (inspection.state === "waiting") {
    plan.add(frame, { ...quiet, state: "waits", changes: false, reason: frame.secret ? undefined : inspection.reason });
    frame.upstream.pending ??= entry.title;
    return standIn(false, later());
  }
  const { result, note } = inspection;
  if (frame.secret) keepSecret(frame, result);
  plan.add(frame, { ...quiet, state: isGate(action) ? "passes" : "right", reason: frame.secret ? undefined : note });
  const outcome = outcomeOf(false, result);
  // What a probe printed while failing for want of an earlier change is not what the run will get.
  return frame.upstream.pending && result?.exit ? { ...standIn(false, later()), exit: result.exit } : outcome;
}

/** A step that a plan could not see through. Only a fault that the run would meet as well is called one. */
export function previewFault(frame: Frame, step: Step, what: Entry | string, error: unknown): Outcome {
  const plan = frame.sitting.plan as PlanBuilder;
  const changes = step.body.kind !== "action" || step.body.action.apply !== undefined;
  const entry: Entry = typeof what === "string" ? { state: "unknown", title: what, changes } : what;
  const { pending } = frame.upstream;
  const cause = error instanceof NotKnown ? error : frame.unsure;
  const reason = error instanceof StepFailed ? error.detail.reason : undefined;
  const unread = reason === "unreachable" || reason === "timeout";
  const message = frame.secret && !unread ? "it failed" : messageOf(error);
  let verdict: Pick<Entry, "state" | "reason" | "refused">;
  if (cause) verdict = { state: cause.state, reason: cause === OFFLINE ? undefined : cause.message };
  else if (pending) verdict = { state: "deferred", reason: `comes after "${pending}"; for now, ${message}` };
  else if (unread || frame.mendable) verdict = { state: "unknown", reason: message };
  else verdict = { state: "fails", reason: message, refused: error instanceof Refused };
  plan.add(frame, Object.assign(entry, verdict));
  if (entry.changes || !cause) frame.upstream.pending ??= entry.title;
  const stand =
    plan.offline && cause === OFFLINE
      ? offlineResult(step, entry.title)
      : new NotKnown(verdict.state === "unknown" ? "unknown" : "deferred", step.id ?? entry.title);
  return standIn(entry.changes && stand, stand);
}

const offlineResults = new WeakMap<Step, NotKnown>();

function offlineResult(step: Step, title: string): NotKnown {
  const known = offlineResults.get(step) ?? new NotKnown("unknown", step.id ?? title);
  offlineResults.set(step, known);
  return known;
}
