import { createHash, randomUUID } from "node:crypto";
import { delay, within } from "../async.ts";
import { messageOf, StepFailed } from "../errors.ts";
import { isTimeout, isUnreachable } from "../poll.ts";
import type { Connection } from "./connection.ts";
import { attachScript, forgetRunScript, forgetScript, type RecordName, startScript, stopScript } from "./records.ts";
import { Dropped, type Reply, resultOf } from "./session.ts";
import { endOfOutput, programOf, succeeded } from "./shell.ts";
import type { Command, CommandResult } from "./types.ts";

const RECONNECT_PAUSE = 500;
const STOP_TIMEOUT = 10_000;
const FORGET_TIMEOUT = 3000;

interface Report {
  state: string;
  result: CommandResult;
}

function reportOf(reply: Reply): Report {
  if (reply.exit !== 0) succeeded(resultOf(reply), "keep the command's record on the host");
  const at = reply.stdout.lastIndexOf("\n");
  const [state = "", exit] = reply.stdout.toString("latin1", at + 1).split(" ");
  return { state, result: resultOf({ ...reply, exit: Number(exit), stdout: reply.stdout.subarray(0, at) }) };
}

/** The commands of one run on one host that outlive a dropped connection and a killed engine. */
export class Detached {
  private readonly connection: Connection;
  private readonly run: string;
  private readonly who = randomUUID();

  constructor(connection: Connection, run: string) {
    this.connection = connection;
    this.run = run;
  }

  async runOnce(key: string, command: Command): Promise<CommandResult> {
    const name = this.nameOf(key);
    const start = startScript(name, this.who, programOf(command), command.holds);
    let report = await this.follow(name, start, command);
    if (report.state === "reserved") {
      await this.follow(name, attachScript(name, this.who), { signal: command.signal });
      report = await this.follow(name, start, command);
    }
    if (report.state === "exit") return report.result;
    const { host } = this.connection;
    if (report.state !== "started")
      throw new StepFailed(`cannot record the command on ${host.name}: is its disk full?`);
    const message = `${host.name} rebooted, or the command was killed, before it ended; nobody can tell how far it got`;
    throw new StepFailed(message, {
      reason: "unknown-outcome",
      command: command.script,
      output: endOfOutput(report.result),
    });
  }

  async attach(key: string, command: Pick<Command, "signal" | "secret">) {
    const name = this.nameOf(key);
    const { state, result } = await this.follow(name, attachScript(name, this.who), command);
    if (state === "exit") return result;
    return state === "started" ? "lost" : "never-started";
  }

  /** Best effort: a host that is gone keeps a few small files. */
  async forgetRun(): Promise<void> {
    if (this.connection.sessions.connected) await this.forget(forgetRunScript(this.run));
  }

  private async forget(script: string): Promise<void> {
    await within(FORGET_TIMEOUT, (signal) => this.connection.run({ script, signal })).catch(() => {});
  }

  /** Several hosts of an inventory may be one machine. */
  private nameOf(key: string): RecordName {
    const digest = createHash("sha256").update(`${this.connection.host.name}\n${key}`).digest("hex");
    return { run: this.run, file: digest.slice(0, 32) };
  }

  /** Sends a script that is safe to repeat until it reports, through any number of lost connections. */
  private async follow(name: RecordName, script: string, command: Partial<Command> & Pick<Command, "signal">) {
    const { signal } = command;
    signal.throwIfAborted();
    const program = programOf({ script });
    let sent = false;
    let report: Report | undefined;
    while (!report) {
      try {
        report = reportOf(await this.connection.sessions.run({ program, signal }));
      } catch (error) {
        if (signal.aborted) throw await this.stop(name, command);
        if (!(error instanceof Dropped) && !(sent && isUnreachable(error))) throw error;
        if (sent) await delay(RECONNECT_PAUSE, signal);
        sent = true;
      }
    }
    if (command.secret && report.state !== "reserved") await this.forget(forgetScript(name));
    return report;
  }

  /** Gives the error for a command whose signal has aborted. */
  private async stop(name: RecordName, command: Partial<Command> & Pick<Command, "signal">): Promise<unknown> {
    const reason: unknown = command.signal.reason;
    const program = programOf({ script: stopScript(name) });
    try {
      const reply = await within(STOP_TIMEOUT, (signal) => this.connection.repeat(() => ({ program, signal })));
      if (command.secret) await this.forget(forgetScript(name));
      if (!isTimeout(reason)) return reason;
      const output = endOfOutput(reportOf(reply).result);
      return new StepFailed(messageOf(reason), { reason: "timeout", command: command.script, output });
    } catch (error) {
      const message = `${messageOf(reason)}, and the command may still be running: ${messageOf(error)}`;
      return new StepFailed(message, { reason: "unknown-outcome", command: command.script });
    }
  }
}
