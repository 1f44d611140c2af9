import { z } from "zod";
import { defineAction, load, plan, resume, run, StepFailed, undo } from "../../src/index.ts";
import { localHosts, workspace } from "./workspace.ts";

/**
 * The engine through its library, with actions whose every move a test can see and steer:
 * `do: X` is a change, `read: X` reads `values[X]`, and `gate: X` is a gate. Each is logged.
 */
export function rig(workflow, { files = {}, hosts = 3, inventory = localHosts("workers", hosts) } = {}) {
  const space = workspace({ "flow.yaml": workflow, "inventory.yaml": inventory, ...files });
  const log: string[] = [];
  const events: any[] = [];
  const values: Record<string, any> = {};
  /** By what is done: how many times it still fails. */
  const failing: Record<string, number> = {};
  /** By what is done: runs while it is under way. */
  const during: Record<string, (context: any) => unknown> = {};

  const actions = [
    defineAction({
      name: "do",
      input: z.strictObject({ do: z.string(), unless: z.boolean().optional(), prints: z.string().optional() }),
      needs: () => [],
      describe: (input) => ({ summary: `do ${input.do}`, offline: true }),
      inspect: async (input) => (input.unless ? { state: "right" } : { state: "change", change: {}, data: undefined }),
      async apply(input, _, context) {
        await during[input.do]?.(context);
        if (failing[input.do]-- > 0) throw new StepFailed(`${input.do} failed`);
        log.push(input.do);
        return { stdout: input.prints ?? "" };
      },
    }),
    defineAction({
      name: "read",
      input: z.strictObject({ read: z.string() }),
      needs: () => [],
      describe: (input) => ({ summary: `read ${input.read}` }),
      async inspect(input) {
        log.push(`read ${input.read}`);
        return { state: "right", result: { stdout: values[input.read] ?? "" } };
      },
    }),
    defineAction({
      name: "gate",
      input: z.strictObject({ gate: z.string() }),
      needs: () => [],
      describe: (input) => ({ summary: `gate ${input.gate}` }),
      inspect: async () => ({ state: "right" }),
      wait: async (input, context) => {
        await during[input.gate]?.(context);
        log.push(`gate ${input.gate}`);
      },
    }),
  ];

  const common = { inventory: space.path("inventory.yaml"), actions, onEvent: (event) => events.push(event) };
  const job = (options = {}) => load({ ...common, workflow: space.path("flow.yaml"), ...options });
  const lastRun = () => events.findLast(({ type }) => type === "run-started").run;
  return {
    ...space,
    log,
    events,
    values,
    failing,
    during,
    job,
    lastRun,
    plan: async (options = {}) => plan(await job(options), options),
    run: async (options = {}) => run(await job(options), { ...common, ...options }),
    resume: (options = {}, id = lastRun()) => resume(id, { ...common, ...options }),
    undo: (options = {}, id = lastRun()) => undo(id, { ...common, ...options }),
    journal: () => space.read(`.keelhaul/runs/${lastRun()}/journal.jsonl`),
  };
}

export const untilAborted = ({ signal }) =>
  new Promise((_, reject) => {
    if (signal.aborted) reject(signal.reason);
    signal.addEventListener("abort", () => reject(signal.reason));
  });

export function latch() {
  let open: (value?: unknown) => void = () => {};
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}
