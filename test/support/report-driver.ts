// A process that prints as a run does, for tests that take its terminal or its pipe away. Usage: SCENE MARKER_FILE
import { writeFileSync } from "node:fs";
import { flushOutput, outputWasLost, print } from "../../src/report/print.ts";
import { askPassword, confirm } from "../../src/report/prompt.ts";
import { createRunReporter } from "../../src/report/run.ts";
import { finding, HOSTILE, range, sampleRun } from "./report-samples.ts";

const [scene, marker] = process.argv.slice(2);
const reporter = await createRunReporter("text");
const emit = (event) => reporter.event({ ...event, time: Date.now() });
const signalled = new Promise((resolve) => process.on("SIGINT", resolve).on("SIGHUP", resolve));
const alive = setTimeout(() => process.exit(9), 60_000);
const events = sampleRun(200);
let answers;

emit(events[0]);
emit({ type: "task-started", task: "workers" });
emit({ type: "hosts-started", task: "workers", key: "all", hosts: range("w-", 200) });
for (const host of range("w-", 150)) emit({ type: "host-finished", task: "workers", key: "all", host, status: "done" });
for (const host of range("w-", 200, 151)) {
  const step = { key: host, task: "workers", host, title: `wait for Node ${host}` };
  emit({ type: "step-started", gate: true, ...step });
  emit({ type: "progress", text: `not Ready ${HOSTILE}`, findings: [finding], ...step });
}
if (scene === "ask") {
  answers = await reporter.pause(async () => [await confirm("Go on?"), await askPassword("Password:")]);
}
if (scene !== "straight") await signalled;
for (const event of events.slice(1)) {
  emit(event);
  if (event.type === "task-finished") await new Promise(setImmediate);
}
await reporter.close();
print("the end");
await flushOutput();
writeFileSync(marker, JSON.stringify({ answers, lost: outputWasLost() }));
clearTimeout(alive);
