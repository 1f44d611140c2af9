import { setImmediate as turn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { waitFor } from "../../src/gate/index.ts";
import { ApiError } from "../../src/kube/errors.ts";
import { Feed } from "../../src/kube/watch.ts";

// The pause before a new list takes no time, so the order of things is the seed's alone.
vi.mock("node:timers/promises", async (original) => ({
  ...(await original<object>()),
  setTimeout: (_, __, { signal }) => new Promise((resolve) => (signal.aborted ? resolve(0) : setImmediate(resolve))),
}));

const NAMES = ["a", "b", "c"];
const resource = { kind: "Flag", apiVersion: "example.test/v1", plural: "flags", namespaced: false, aliases: [] };
const until = { source: "object.on", test: (object) => object.on };
const GATES = [
  { options: {}, holds: (flags) => flags.length > 0 && flags.every(({ on }) => on) },
  { options: { count: 2 }, holds: (flags) => flags.length === 2 && flags.every(({ on }) => on) },
  { options: { atLeast: 2 }, holds: (flags) => flags.filter(({ on }) => on).length >= 2 },
  { options: { absent: true }, holds: (flags) => flags.length === 0 },
];

/** An API server whose answers and events arrive when the test says so. */
function slowServer() {
  const [states, events, answers] = [[[]], [], []];
  let watch;
  const transport = {
    request() {
      const body = { items: states.at(-1), metadata: { resourceVersion: String(states.length) } };
      return new Promise((resolve) => answers.push(() => resolve({ status: 200, body })));
    },
    stream: ({ query }, take) =>
      new Promise((_, cut) => (watch = { next: Number(query.resourceVersion) - 1, take, cut })),
  };
  return {
    states,
    transport,
    write({ name, on }) {
      const old = states.at(-1).find(({ metadata }) => metadata.name === name);
      if (on === null && !old) return;
      const object = { on: on ?? old.on, metadata: { name, resourceVersion: String(states.length + 1) } };
      states.push([...states.at(-1).filter((flag) => flag !== old), ...(on === null ? [] : [object])]);
      events.push({ type: on === null ? "DELETED" : old ? "MODIFIED" : "ADDED", object });
    },
    answer: () => answers.shift()?.(),
    deliver: () => watch && watch.next < events.length && watch.take(events[watch.next++]),
    cut() {
      watch?.cut(new ApiError("reset", { heals: true }));
      watch = undefined;
    },
  };
}

const move = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ name: fc.constantFrom(...NAMES), on: fc.constantFrom(true, true, false, null) }),
  },
  { weight: 6, arbitrary: fc.constantFrom("answer", "deliver", "deliver") },
  { weight: 2, arbitrary: fc.nat(GATES.length - 1) },
  { weight: 1, arbitrary: fc.constant("cut") },
);
const versions = (flags) =>
  flags
    .map(({ metadata }) => metadata.resourceVersion)
    .sort()
    .join();

test("no order of lists, events and resets passes a gate on a state that was not true during its wait", async () => {
  let passes = 0;
  const property = fc.asyncProperty(fc.array(move, { minLength: 20, maxLength: 60 }), async (moves) => {
    const server = slowServer();
    const stop = new AbortController();
    let feed;
    const kube = {
      now: () => undefined,
      watch(_, watcher, signal) {
        if (!feed || feed.signal.aborted)
          feed = new Feed({ transport: server.transport, locate: async () => ({ resource }) });
        feed.join(watcher, signal);
      },
    };
    const endings = [];
    for (const step of moves) {
      if (typeof step === "object") server.write(step);
      else if (typeof step === "string") server[step]();
      else {
        const [{ options, holds }, since] = [GATES[step], server.states.length - 1];
        const gate = { targets: [{ kind: "Flag" }], until, ...options };
        const passed = (objects) => ({ objects, holds, during: server.states.slice(since) });
        endings.push(waitFor(gate, { kube, signal: stop.signal }, { diagnose: false }).then(passed, (error) => error));
      }
      await turn();
    }
    stop.abort("stopped");
    for (const ending of await Promise.all(endings)) {
      if (ending === "stopped") continue;
      passes++;
      expect(ending.holds(ending.objects)).toBe(true);
      expect(ending.during.map(versions)).toContain(versions(ending.objects));
    }
  });
  await fc.assert(property, { seed: 4, numRuns: 1000 });
  expect(passes).toBeGreaterThan(300);
});
