import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { installPrograms, projectRoot } from "../support/tools.ts";

const PATIENCE = { timeout: 45_000, interval: 100 };
let dir;

const driver = (scene) => `'${process.execPath}' --import tsx test/support/report-driver.ts ${scene} '${dir}/marker'`;
const marker = () => JSON.parse(readFileSync(join(dir, "marker"), "utf8"));
const server = () => ["-u", "-f", "/dev/null", "-S", join(dir, "tmux")];
const tmux = (...args) => execFileSync("tmux", [...server(), ...args], { cwd: projectRoot, encoding: "utf8" });
const screen = (...flags) => tmux("capture-pane", "-p", "-S", "-", ...flags);
const shows = (text) => expect.poll(screen, PATIENCE).toContain(text);

function open(scene, { env = "", width = 120, height = 30 } = {}) {
  const command = `exec env -u NO_COLOR ${env} ${driver(scene)}`;
  const size = ["-x", String(width), "-y", String(height)];
  tmux("new-session", "-d", ...size, command, ";", "set", "-g", "remain-on-exit", "on");
}

beforeAll(() => installPrograms({ tmux: "tmux" }));
beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), "keelhaul-terminal-"));
});
afterEach(() => {
  spawnSync("tmux", [...server(), "kill-server"]);
  rmSync(dir, { recursive: true, force: true });
});

test("the live view shows a task's hosts, gate and diagnosis, and leaves Ctrl-C to the run", async () => {
  open("wait");
  await shows("Fix: kubectl annotate");
  expect(screen()).toMatch(/workers +150\/200 hosts/);
  expect(screen()).toContain("wait for Node <host> on w-[151:200]");
  expect(screen()).toContain("waiting: not Ready");
  expect(screen("-e")).toContain("\x1b[31m");
  expect(tmux("display-message", "-p", "#{pane_title}")).not.toContain("taken");
  tmux("send-keys", "C-c");
  await shows("the end");
  expect(screen()).toContain("keelhaul resume r1");
  expect(screen()).toContain("undo: uncordon <host> on w-[1:198]");
  expect(screen()).not.toContain("150/200");
});

test("a small terminal keeps no stale frames, and NO_COLOR gets no colour", async () => {
  open("wait", { env: "NO_COLOR=1", width: 40, height: 8 });
  await expect.poll(screen, PATIENCE).toMatch(/150\/200 hosts, \d+s/);
  expect(screen().match(/150\/200/g)).toHaveLength(1);
  expect(screen("-e")).not.toContain("\x1b[");
});

test("a question has the terminal to itself, and a password is not shown", async () => {
  open("ask");
  await shows("Go on? [y/N]");
  tmux("send-keys", "perhaps", "Enter");
  await shows("Please answer yes or no.");
  tmux("send-keys", "Yes", "Enter");
  await shows("Password:");
  expect(screen()).not.toContain("150/200");
  tmux("send-keys", "hunter3", "BSpace", "2", "Enter");
  await shows("150/200");
  expect(screen()).not.toContain("hunter");
  tmux("send-keys", "C-c");
  await expect.poll(marker, PATIENCE).toEqual({ answers: [true, "hunter2"], lost: false });
});

test("a run goes on to its end after its terminal has hung up, and keeps its exit code", async () => {
  // The shell outlives its terminal, and passes the hang-up on as a login shell does.
  const job = `${driver("wait")} & job=$!; trap 'kill -HUP $job' HUP; wait $job; wait $job`;
  tmux("new-session", "-d", "sh", "-c", `${job}; echo $? > '${dir}/code'`);
  await shows("150/200");
  tmux("kill-server");
  await expect.poll(() => readFileSync(join(dir, "code"), "utf8"), PATIENCE).toMatch(/\d\n/);
  expect(readFileSync(join(dir, "code"), "utf8")).toBe("0\n");
  expect(marker()).toEqual({ lost: false });
});

test.each([
  ["its pipe has closed", "| true", false, /^$/],
  ["its disk has filled", "> /dev/full", true, /^The output could not be written: ENOSPC.*\n$/],
])("a run goes on to its end after %s", (_, redirection, lost, complaint) => {
  const { stderr } = spawnSync("sh", ["-c", `${driver("straight")} ${redirection}`], { cwd: projectRoot });
  expect(String(stderr)).toMatch(complaint);
  expect(marker()).toEqual({ lost });
});
