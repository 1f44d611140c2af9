import { randomBytes } from "node:crypto";
import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { abortable, within } from "../async.ts";
import { limits } from "../source/limits.ts";
import { FrameReader } from "./frames.ts";
import { type Child, endProcess } from "./process.ts";
import type { CommandResult } from "./types.ts";

const CLOSE_TIMEOUT = 2000;
const LAST_WORDS_TIMEOUT = 1000;

/** The session ended before its answer did. */
export class Dropped extends Error {}

export interface Request {
  /** From `programOf`. */
  program: string;
  signal: AbortSignal;
  /** Takes standard output, in place of the reply. */
  sink?: Writable;
  /** Raw standard input. Its end is the end of the session. */
  feed?: Readable;
}

export interface Reply {
  exit: number;
  stdout: Buffer;
  stderr: Buffer;
}

export function resultOf({ exit, stdout, stderr }: Reply): CommandResult {
  const end = (bytes: Buffer) => bytes.subarray(-limits.keptOutputBytes).toString();
  const truncated = Math.max(stdout.length, stderr.length) > limits.keptOutputBytes;
  return { exit, stdout: end(stdout), stderr: end(stderr), ...(truncated && { truncated }) };
}

/**
 * A long-lived `sh` that reads commands from its standard input, one at a time. Each runs in the background, so the
 * shell sees the end of its input at once, whether we hung up or were killed, and then kills its own process group.
 */
export class Session {
  readonly child: Child;
  /** Settles once the shell has gone. */
  readonly ended: Promise<void>;
  usable = true;
  private readonly marker = `keelhaul-${randomBytes(12).toString("hex")}`;
  private readonly stdout: FrameReader;
  private readonly stderr: FrameReader;
  private readonly stdoutEnd = new AbortController();
  private readonly stderrEnd = new AbortController();

  constructor(child: Child) {
    this.child = child;
    this.stdout = new FrameReader(child.stdout, this.marker);
    this.stderr = new FrameReader(child.stderr, this.marker);
    this.ended = new Promise((resolve) => {
      child.stdout.once("close", () => {
        this.usable = false;
        child.stdin.destroy();
        const dropped = new Dropped("the connection was lost");
        this.stdoutEnd.abort(dropped);
        void this.lastWords().then(() => this.stderrEnd.abort(dropped));
        resolve();
      });
    });
  }

  /** Shell code that ends a frame on both streams. It holds the marker in two parts, since `ps` may show it. */
  endOfFrame(status: string): string {
    const print = `printf %s%s%03d ${this.marker.slice(0, 16)} ${this.marker.slice(16)}`;
    return `${print} ${status}; ${print} 0 >&2`;
  }

  /** All that the unfinished frame has printed on standard error. */
  complaints(): string {
    return this.stderr.soFar().toString();
  }

  /** Standard error may end a moment after standard output, or not at all while the process carries other sessions. */
  async lastWords(): Promise<void> {
    await within(LAST_WORDS_TIMEOUT, (signal) => abortable(finished(this.child.stderr), signal)).catch(() => {});
  }

  async exchange(text: string, signal: AbortSignal, sink?: Writable): Promise<Reply> {
    signal.throwIfAborted();
    const frames = Promise.all([
      abortable(this.stdout.next(sink), this.stdoutEnd.signal),
      abortable(this.stderr.next(), this.stderrEnd.signal),
    ]);
    this.child.stdin.write(`${text}\n`);
    const [stdout, stderr] = await abortable(frames, signal);
    return { exit: stdout.status, stdout: stdout.bytes, stderr: stderr.bytes };
  }

  /** Only for a shell that leads its own process group. */
  async prepare(signal: AbortSignal): Promise<void> {
    const setup = [
      "trap 'kill -s KILL 0' EXIT; trap '' HUP",
      "for kh_folder in /usr/local/sbin /usr/local/bin /usr/sbin /usr/bin /sbin /bin; do",
      "  case :$PATH: in *:$kh_folder:*) ;; *) PATH=$PATH:$kh_folder ;; esac",
      "done; export PATH",
      this.endOfFrame("0"),
    ];
    await this.exchange(setup.join("\n"), signal);
  }

  async run({ program, signal, sink, feed }: Request): Promise<Reply> {
    // The hang-up ends whatever the command left behind, which could print into a later command's frame.
    const command = `(trap - HUP; ${program}); kh_exit=$?; kill -s HUP 0`;
    const end = this.endOfFrame("$kh_exit");
    try {
      if (!feed) return await this.exchange(`wait; { ${command}; ${end}; } </dev/null &`, signal, sink);
      // The shell reads ahead, so the bytes follow only once it has the whole line; it never reads another.
      await this.exchange(`{ ${this.endOfFrame("0")}; read kh_go; ${command}; ${end}; exit; }`, signal);
      this.usable = false;
      const reply = this.exchange("go", signal);
      feed.pipe(this.child.stdin);
      return await Promise.race([reply, finished(feed).then(() => reply)]);
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** Kills a running command's process group on the host, and waits for that briefly. */
  async close(): Promise<void> {
    this.usable = false;
    this.stdout.abandon();
    this.child.stdin.destroy();
    await within(CLOSE_TIMEOUT, (signal) => abortable(this.ended, signal)).catch(() => endProcess(this.child));
  }
}
