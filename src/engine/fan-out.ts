import { StepFailed } from "../errors.ts";
import { type Host, selectHosts } from "../inventory/index.ts";
import { laneKey } from "../journal/history.ts";
import type { Template } from "../workflow/expression/template.ts";
import { withHostNames } from "../workflow/expression/values.ts";
import { count, parallel, stepOptions } from "../workflow/schema.ts";
import type { Layer } from "../workflow/types.ts";
import { Failed, worstOf } from "./control.ts";
import { anyChanged, branched, type Frame, type Outcome, outcomeOf, Pin, type Work } from "./frame.ts";
import { decide, option, parsed, valueOf } from "./values.ts";

type HostsLayer = Extract<Layer, { kind: "hosts" }>;

async function hostsOf(frame: Frame, name: string, template: Template): Promise<Host[]> {
  const { hostViews, world } = frame.sitting;
  const choose = async () => parsed(stepOptions.hosts.unwrap(), withHostNames(await valueOf(frame, template)), name);
  const patterns = await (template.kind === "constant" ? choose() : decide(frame, name, choose));
  if (typeof patterns === "string") return selectHosts(world.inventory, patterns);
  const named = patterns.map((pattern) => hostViews.host(pattern));
  return named.every((host) => host !== undefined)
    ? [...new Set(named)]
    : selectHosts(world.inventory, patterns.join(","));
}

export async function hostAt(frame: Frame, template: Template): Promise<Host> {
  const hosts = await hostsOf(frame, "at", template);
  const [host] = hosts;
  if (host && hosts.length === 1) return host;
  throw new StepFailed(`\`at\` takes one host, and this gives ${hosts.length}`, { reason: "expression" });
}

/** A percentage rounds down. */
const share = (value: number | string, total: number) =>
  typeof value === "number" ? value : Math.floor((Number.parseFloat(value) * total) / 100);

/** Each host goes through the work at its own pace. Undefined if no host is left to. */
export async function fanOut(frame: Frame, layer: HostsLayer, work: Work): Promise<Outcome | undefined> {
  const { sitting, task, key } = frame;
  const { history, world, gone, plan } = sitting;
  const isIn = ({ name }: Host) => !gone.has(name) && (name === "localhost" || (world.limit?.has(name) ?? true));
  const hosts = (await hostsOf(frame, "hosts", layer.hosts)).filter(isIn);
  if (hosts.length === 0) return undefined;
  const most = layer.parallel
    ? share(await option(frame, "parallel", layer.parallel, parallel), hosts.length)
    : Infinity;
  const width = Math.min(Math.max(most, 1), hosts.length);
  const allowed = layer.tolerate ? share(await option(frame, "tolerate", layer.tolerate, count), hosts.length) : 0;

  const outcomes = new Map<Host, Outcome>();
  const errors: unknown[] = [];
  const say: typeof sitting.emit = (event) => (frame.deferring ? undefined : sitting.emit(event));
  const before = frame.upstream.pending;
  let tolerated = 0;

  async function runLane(host: Host, turn: number): Promise<void> {
    const lane = branched(frame, { host: sitting.hostViews.of(host) });
    Object.assign(lane, { host, at: undefined, key: laneKey(key, host.name), upstream: { pending: before } });
    Object.assign(lane, { atOnce: frame.atOnce * width, turn: frame.turn * hosts.length + turn });
    lane.shielded ||= allowed > 0 || layer.keepGoing;
    lane.mendable ||= allowed > 0;
    // The run went on without this host, so nothing rests on what it had read.
    if (history.brokenLanes.has(lane.key)) lane.pin = Pin.none;
    try {
      outcomes.set(host, { steps: lane.own, ...(await work(lane)) });
      frame.upstream.pending ??= lane.upstream.pending;
      say({ type: "host-finished", task, key, host: host.name, status: "done" });
    } catch (error) {
      say({
        type: "host-finished",
        task,
        key,
        host: host.name,
        status: error instanceof Failed ? "failed" : "stopped",
      });
      if (error instanceof Failed && !error.refused && ++tolerated <= allowed) {
        gone.add(host.name);
        return void sitting.tolerated.push(...error.failures.map((failure) => ({ ...failure, tolerated: true })));
      }
      errors.push(error);
      if (error instanceof Failed && !frame.shielded && !layer.keepGoing) sitting.stop();
    }
  }

  say({ type: "hosts-started", task, key, hosts: hosts.map(({ name }) => name) });
  // Hosts that an earlier sitting had begun on go first, so that no more than `parallel` are ever half done.
  const begun = (host: Host) => Number(history.touched.has(laneKey(key, host.name)));
  const queue = (history.touched.has(key) ? hosts.toSorted((a, b) => begun(b) - begun(a)) : hosts).entries();
  const mayGoOn = () => layer.keepGoing || errors.length === 0;
  // A plan changes nothing, so it reads all hosts at once; offline it has nothing to wait for.
  const workers = frame.deferring || plan?.offline ? 1 : plan ? hosts.length : width;
  await Promise.all(
    Array.from({ length: workers }, async () => {
      for (const [turn, host] of queue) {
        if (!mayGoOn()) return;
        if (sitting.stopped) return void errors.push(sitting.stopped);
        if (!gone.has(host.name)) await runLane(host, turn);
      }
    }),
  );
  if (errors.length > 0) throw worstOf(errors);
  const byName = hosts.flatMap((host) => (outcomes.has(host) ? [[host.name, outcomes.get(host)]] : []));
  // With one host there is no doubt whose output `stdout` means.
  const [only] = hosts.length === 1 ? outcomes.values() : [];
  return { ...(only ?? outcomeOf(anyChanged(outcomes.values()))), hosts: Object.fromEntries(byName) };
}
