import { afterEach, expect, test, vi } from "vitest";
import { covered, readHistory } from "../../../src/report/html/history.ts";
import { criticalPath } from "../../../src/report/html/timing.ts";
import { nextCommands } from "../../../src/report/outcome.ts";
import { createRunReporter } from "../../../src/report/run.ts";
import { finding, firstSitting, hostile, range, sampleRun } from "../../support/report-samples.ts";

afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

async function reported(events, format: "text" | "json" = "text", beforeClose = () => {}) {
  let output = "";
  vi.spyOn(process.stdout, "write").mockImplementation((text, done: any) => {
    output += String(text);
    done();
    return true;
  });
  const reporter = await createRunReporter(format);
  for (const event of events) reporter.event(event);
  beforeClose();
  await reporter.close();
  return output;
}

test("a failed run and its resume, in a pipe", async () => {
  const events = sampleRun(3);
  const first = firstSitting(events);
  await expect(await reported(first)).toMatchFileSnapshot("golden/run.txt");
  await expect(await reported(events.slice(first.length))).toMatchFileSnapshot("golden/resume.txt");
});

test("JSON is one event a line, and neither form passes on a terminal's orders", async () => {
  const events = hostile(sampleRun(3));
  const json = await reported(events, "json");
  const lines = json.trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toEqual(events);
  expect(json + (await reported(events))).not.toMatch(/[^\P{Cc}\n]|\p{Bidi_Control}/u);
});

test("hosts that fail alike share one entry, and one that fails otherwise has its own", async () => {
  const end = sampleRun(3).at(-1);
  const failures = range("w-", 200).map((host) => {
    const output = host === "w-7" ? "disk full" : `${host}: permission denied`;
    return { key: host, task: "workers", title: "restart", host, reason: "command", message: "status 1", output };
  });
  const summary = await reported([{ ...end, failures }]);
  expect(summary.match(/✖/g)).toHaveLength(2);
  expect(summary).toContain("w-[1:6], w-[8:200] (shown for w-1)");
  expect(summary).toMatch(/Host +w-7\n.*\n +Output +disk full/);
});

test("a gate's progress is said at once, then seldom, and its last word is not lost", async () => {
  vi.useFakeTimers();
  const gate = { key: "g", task: "verify", title: "wait" };
  const events = [
    { type: "step-started", time: 0, gate: true, ...gate },
    ...range("", 100).map((n) => ({ type: "progress", time: Number(n), text: `${n} ready`, ...gate })),
    { type: "progress", time: 200, text: "stuck", findings: [finding], ...gate },
  ];
  const lines = await reported(events, "text", () => void vi.advanceTimersByTime(60_000));
  expect(lines.trimEnd().split("\n")).toEqual([
    "00:00:00Z waiting [verify] wait: 1 ready",
    "00:00:05Z waiting [verify] wait: stuck",
    `00:00:05Z why     [verify] Root cause: ${finding.summary}`,
    `00:00:05Z fix     [verify] ${finding.fix}`,
  ]);
});

test.each([
  [{ status: "done" }, []],
  [{ status: "interrupted" }, ["resume r1"]],
  [{ status: "parked" }, ["resume r1 --approve"]],
  [{ status: "failed", failures: [{ reason: "unknown-outcome" }] }, ["resume r1 --rerun", "resume r1 --assume-done"]],
  [{ status: "done", leftovers: [{ run: "r0", state: "owed" }] }, ["undo r0"]],
  [{ status: "done", leftovers: [{ run: "r1", state: "kept", later: true }] }, []],
  [{ status: "failed", leftovers: [{ run: "r1", state: "kept" }] }, ["resume r1", "undo r1 --kept"]],
])("after %j the next command is %j", (ending, expected) => {
  const next = nextCommands({ run: "r1", failures: [], leftovers: [], ...ending } as any, undefined, "my state");
  expect(next.map(({ command }) => command)).toEqual(expected.map((verb) => `keelhaul ${verb} --state-dir 'my state'`));
});

test("questions take turns, also after one has failed", async () => {
  const { pause } = await createRunReporter("json");
  const order: string[] = [];
  const first = pause(async () => {
    await new Promise(setImmediate);
    order.push("first");
    throw new Error("no");
  });
  const second = pause(async () => order.push("second"));
  await expect(first).rejects.toThrow("no");
  await second;
  expect(order).toEqual(["first", "second"]);
});

test("a history leaves out the pause between sittings, and counts gates that overlap once", () => {
  const history = readHistory(sampleRun(200));
  expect(history.length).toBe((333 + 72) * 1000);
  expect(covered(history.spans.filter(({ kind }) => kind === "gate"))).toBe((3 * 12 + 10 * 6 + 60) * 1000);
  expect(criticalPath(history)).toEqual(["preflight", "binaries", "control-plane", "workers", "verify"]);
});
