import { readFileSync, rmSync } from "node:fs";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { abortable, within } from "../async.ts";
import { messageOf, StepFailed } from "../errors.ts";
import { endProcess, socketOf, startProcess } from "./process.ts";
import { Dropped, Session } from "./session.ts";
import type { Settings } from "./settings.ts";

const ANSWER_TIMEOUT = 30_000;
const BUSY_PATIENCE = 8000;

const asOptions = (...settings: string[]) => settings.flatMap((setting) => ["-o", setting]);

// ssh keeps the first value that it is given: these come before the user's options, and DEFAULTS after them.
const FIXED = asOptions("BatchMode=yes", "ControlPersist=no", "RemoteCommand=none", "ClearAllForwardings=yes");
const DEFAULTS = asOptions("ConnectTimeout=5", "ServerAliveInterval=2", "ServerAliveCountMax=3");

/** What sshd does past MaxStartups, and what a shared connection does as it goes away. */
const BUSY = /exchange_identification|Connection (closed|reset)|mux_client|Broken pipe/i;
const FINAL = /Permission denied|Host key|open failed|forwarding failed|refused|timed out|No route|Could not resolve/i;

export interface SshOptions extends NonNullable<Settings["ssh"]> {
  controlPath: string;
  /** Resolves when a handshake may start, to a function that ends the turn. */
  turn(): Promise<() => void>;
  say(words: string): void;
}

const KEY_REFUSED = "Host key verification failed";
const KEY_CHANGED = "IDENTIFICATION HAS CHANGED";

/** A login that failed. The ssh of a jump host has no log, so all that it says is in `complaints`. */
interface Refusal {
  log: string;
  complaints: string;
}

function changedKey(log: string): string {
  const [, entry = "known_hosts"] = /Offending \S+ key in (.*)/.exec(log) ?? [];
  return `has changed. If the host was reinstalled, remove the old key at ${entry}`;
}

function causeOf(log: string): string {
  if (log.includes(KEY_CHANGED)) return `its host key ${changedKey(log)}`;
  const lines = log.split(/[\r\n]+/).filter((line) => line && !/^(debug\d|Warning: Permanently|OpenSSH_)/.test(line));
  return lines.slice(-3).join("; ") || "ssh ended without a word";
}

/** The system's ssh for one host. Its first process carries the connection, and later ones share it. */
export class Ssh {
  private readonly options: SshOptions;
  private acceptNewKey = false;

  constructor(options: SshOptions) {
    this.options = options;
  }

  /** A session whose `sh` has answered. Open one at a time. */
  async open(signal: AbortSignal): Promise<Session> {
    const started = Date.now();
    for (let pause = 100; ; pause = Math.min(pause * 2, 1000)) {
      const endTurn = await this.options.turn();
      const outcome = await this.tryOpen(signal).finally(endTurn);
      if (outcome instanceof Session) return outcome;
      const { log, complaints } = outcome;
      if (complaints.includes(KEY_REFUSED)) throw await this.jumpHostRefused(complaints, signal);
      const said = `${complaints}\n${log}`;
      // Asked for only now, since on the command line it would override a stricter ~/.ssh/config.
      if (!this.acceptNewKey && log.includes(KEY_REFUSED) && !log.includes("strict checking")) {
        this.acceptNewKey = true;
      } else if (BUSY.test(said) && !FINAL.test(said) && Date.now() - started < BUSY_PATIENCE) {
        await sleep(pause * (0.5 + Math.random()), undefined, { signal });
      } else {
        throw new StepFailed(causeOf(said), { reason: "unreachable" });
      }
    }
  }

  /** A TCP connection from the host, once the host has made it. */
  async forward(address: string, port: number, signal: AbortSignal): Promise<Duplex> {
    const target = `${address.includes(":") ? `[${address}]` : address}:${port}`;
    // Only the debug log tells that the far end has accepted.
    const child = await this.start(["-W", target, ...asOptions("ControlMaster=no", "LogLevel=DEBUG2")]);
    let log = "";
    const accepted = new Promise<void>((resolve, reject) => {
      child.stderr.on("data", (chunk: Buffer) => {
        log = (log + chunk.toString()).slice(-8000);
        if (/master session id|open confirm/.test(log)) resolve();
      });
      child.stderr.resume().once("close", () => reject(new Error(causeOf(log))));
    });
    try {
      await within(ANSWER_TIMEOUT, (limited) => abortable(accepted, limited), signal);
    } catch (error) {
      endProcess(child);
      signal.throwIfAborted();
      const cause = /refused by peer/.test(log)
        ? "nothing answers there, or sshd forbids forwarding"
        : messageOf(error);
      throw new StepFailed(`no connection to ${target}: ${cause}`, { reason: "unreachable" });
    }
    return socketOf(child);
  }

  /** ssh passes no option on to a jump host, so its key cannot be recorded from here. */
  private async jumpHostRefused(complaints: string, signal: AbortSignal): Promise<StepFailed> {
    const settings = await abortable(text((await this.start(["-G"])).stdout), signal);
    const [, name] = /^proxyjump (.*)/m.exec(settings) ?? [];
    const fault = complaints.includes(KEY_CHANGED)
      ? changedKey(complaints)
      : "is not known. Connect to the jump host once with ssh, and accept its key";
    return new StepFailed(`the key of its jump host${name ? ` ${name}` : ""} ${fault}`, { reason: "unreachable" });
  }

  private start(first: string[], ...command: string[]) {
    const { address, options, controlPath } = this.options;
    const keys = this.acceptNewKey ? asOptions("StrictHostKeyChecking=accept-new") : [];
    const words = [...first, ...FIXED, ...options, ...DEFAULTS, ...keys, "-S", controlPath, "-T", "--", address];
    return startProcess(["ssh", ...words, ...command], { ...process.env, SSH_ASKPASS_REQUIRE: "never" });
  }

  private async tryOpen(signal: AbortSignal): Promise<Session | Refusal> {
    signal.throwIfAborted();
    // A log file keeps ssh's own words out of the commands' standard error.
    const logFile = `${this.options.controlPath}.log`;
    const session = new Session(
      await this.start(["-E", logFile, ...asOptions("ControlMaster=auto", "LogLevel=INFO")], "sh"),
    );
    const failure = await within(
      ANSWER_TIMEOUT,
      (limited) => session.exchange(session.endOfFrame("0"), limited),
      signal,
    )
      .then(() => undefined)
      .catch(async (error: unknown) => {
        if (error instanceof Dropped) await session.lastWords();
        endProcess(session.child);
        return error instanceof Dropped ? session.complaints() : "the login timed out";
      });
    signal.throwIfAborted();
    const log = readFileSync(logFile, { encoding: "utf8", flag: "a+" });
    rmSync(logFile);
    const [, name, type] = /Permanently added '(.*)' \((.*)\)/.exec(log) ?? [];
    if (name) this.options.say(`recorded the new ${type} host key of ${name}`);
    if (failure !== undefined) return { log, complaints: failure };
    if (log.includes(KEY_CHANGED)) {
      this.options.say("its host key has changed, which your StrictHostKeyChecking setting allows");
    }
    return session;
  }
}
