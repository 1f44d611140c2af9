import type { Duplex } from "node:stream";
import { abortable } from "../async.ts";
import { messageOf, StepFailed } from "../errors.ts";
import type { Host } from "../inventory/types.ts";
import { logIn, type Sudo, SudoRefused } from "./login.ts";
import { startProcess } from "./process.ts";
import { Dropped, type Reply, type Request, resultOf, Session } from "./session.ts";
import { Sessions } from "./sessions.ts";
import { settingsOf, textVar } from "./settings.ts";
import { programOf } from "./shell.ts";
import { Ssh, type SshOptions } from "./ssh.ts";
import type { Command, CommandResult } from "./types.ts";

const TRIES = 3;
const PASSWORD_VARIABLES = ["ansible_become_password", "ansible_become_pass", "ansible_sudo_pass"];
const PASSWORD_HINT = "set ansible_become_password or KEELHAUL_SUDO_PASSWORD, or run on a terminal";

/** What the hosts of one pool share. */
export interface Shared extends Pick<SshOptions, "turn"> {
  newControlPath(): string;
  /** Asks once for all hosts. */
  askPassword(): Promise<string | undefined>;
  secret(value: string): void;
  say(text: string, host: Host): void;
}

/** The way to one host. It connects on first use, and again after a loss. */
export class Connection {
  readonly host: Host;
  readonly sessions = new Sessions((signal) => this.open(signal));
  private readonly shared: Shared;
  private way?: { ssh?: Ssh; sudo?: Sudo };
  /** A wrong password is sent only once, so that it cannot lock the account. */
  private lockedOut?: StepFailed;
  private typed?: string;

  constructor(host: Host, shared: Shared) {
    this.host = host;
    this.shared = shared;
  }

  /** Sends the request again if the connection drops under it, so it must be safe to repeat. */
  async repeat(request: () => Request): Promise<Reply> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.sessions.run(request());
      } catch (error) {
        if (!(error instanceof Dropped) || tries === TRIES) throw this.named(error);
      }
    }
  }

  async run(command: Command): Promise<CommandResult> {
    return resultOf(await this.repeat(() => ({ program: programOf(command), signal: command.signal })));
  }

  async connect(address: string, port: number, signal: AbortSignal): Promise<Duplex> {
    if (!this.sessions.connected) await this.run({ script: ":", signal });
    const { ssh } = this.route();
    try {
      if (ssh) return await ssh.forward(address, port, signal);
      const { dialDirectly } = await import("../net/connect.ts");
      return await dialDirectly(address, port, signal);
    } catch (error) {
      signal.throwIfAborted();
      throw new StepFailed(`from ${this.host.name}: ${messageOf(error)}`, { reason: "unreachable" });
    }
  }

  /** Turns a lost session into the error that callers know. */
  named(error: unknown): unknown {
    return error instanceof Dropped ? this.unreachable(error.message) : error;
  }

  private unreachable(cause: string): StepFailed {
    return new StepFailed(`cannot reach ${this.host.name}: ${cause}`, { reason: "unreachable" });
  }

  private route() {
    if (this.way) return this.way;
    const { ssh, become } = settingsOf(this.host);
    const say = (text: string) => this.shared.say(text, this.host);
    this.way = {
      ssh: ssh && new Ssh({ ...ssh, controlPath: this.shared.newControlPath(), turn: this.shared.turn, say }),
      sudo: become ? { terminal: false, password: () => this.password() } : undefined,
    };
    return this.way;
  }

  private async open(signal: AbortSignal): Promise<Session> {
    if (this.lockedOut) throw this.lockedOut;
    const { ssh, sudo } = this.route();
    try {
      const session = ssh ? await ssh.open(signal) : new Session(await startProcess(["sh"], ownEnvironment()));
      await logIn(session, sudo, signal);
      return session;
    } catch (error) {
      if (error instanceof StepFailed) throw this.unreachable(error.message);
      if (!(error instanceof SudoRefused) || !sudo) throw error;
      await abortable(this.satisfy(sudo, error), signal);
      return this.open(signal);
    }
  }

  private password(): string | undefined {
    const given = textVar(this.host, ...PASSWORD_VARIABLES) ?? (process.env.KEELHAUL_SUDO_PASSWORD || this.typed);
    // sudo reads one line, and a shell would get the rest.
    const password = given?.replace(/[\r\n][^]*/, "");
    if (password) this.shared.secret(password);
    return password;
  }

  private async satisfy(sudo: Sudo, { lacks, message }: SudoRefused): Promise<void> {
    if (lacks === "terminal") {
      sudo.terminal = true;
    } else if (lacks === "password") {
      this.typed = await this.shared.askPassword();
      if (this.typed === undefined) throw this.unreachable(`${message}: ${PASSWORD_HINT}`);
    } else {
      if (lacks === "right-password") this.lockedOut = this.unreachable(message);
      throw this.unreachable(message);
    }
  }
}

function ownEnvironment(): NodeJS.ProcessEnv {
  return { ...process.env, KEELHAUL_SUDO_PASSWORD: undefined };
}
