import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { Duplex } from "node:stream";
import { quote } from "./shell.ts";

export type Child = ChildProcessWithoutNullStreams;

/** Starts a program with no terminal: it can prompt nobody, and Ctrl-C does not reach it before the undos have run. */
export async function startProcess(words: string[], env: NodeJS.ProcessEnv = process.env): Promise<Child> {
  const { $ } = await import("zx/core");
  const options = { shell: "/bin/sh", prefix: "exec ", postfix: "", quote, env, detached: true, nothrow: true };
  // `$(options)` would start an AsyncLocalStorage, which slows every later promise of this process.
  const child = Object.assign($, options, { quiet: true, verbose: false })`${words}`.child as Child;
  // zx would keep every byte that a long-lived process prints.
  for (const stream of [child.stdout, child.stderr]) stream.unpipe().removeAllListeners("data");
  child.stdin.on("error", () => {});
  return child;
}

/** Ends a process of ours with its helpers, such as the ssh of a ProxyJump. */
export function endProcess(child: Child): void {
  child.stdin.destroy();
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  try {
    process.kill(-child.pid);
  } catch {
    // It has just gone by itself.
  }
}

/** A process as a socket. `Duplex.from` would drop what is still unread when the process exits and its input closes. */
export function socketOf(child: Child): Duplex {
  const socket = new Duplex({
    read: () => void child.stdout.resume(),
    write: (chunk: Buffer, _encoding, done) => void child.stdin.write(chunk, () => done()),
    final(done) {
      child.stdin.end();
      done();
    },
    destroy(error, done) {
      endProcess(child);
      child.stdout.destroy();
      done(error);
    },
    allowHalfOpen: false,
  });
  child.stdout.on("data", (chunk: Buffer) => socket.push(chunk) || child.stdout.pause());
  child.stdout.once("close", () => socket.push(null));
  return socket.on("error", () => {});
}
