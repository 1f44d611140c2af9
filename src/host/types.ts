import type { Duplex, Readable } from "node:stream";
import type { Host } from "../inventory/types.ts";

export interface Command {
  /** POSIX shell. It stops at the first failing command. */
  script: string;
  /** Sent on standard input: never parsed as shell, never seen in `ps`. */
  env?: Record<string, string>;
  stdin?: string | Uint8Array;
  /** Leaves out `localEnvironment`, for a command that needs no cluster or that finds the cluster's credentials. */
  bare?: boolean;
  /** For `runOnce`: the host forgets the command and its output once they have been read, so it can run again. */
  secret?: boolean;
  /** For `runOnce`: a private folder of this machine, which must last as long as the command. */
  holds?: string;
  /** Aborting ends the command's whole process group on the host. */
  signal: AbortSignal;
}

export interface CommandResult {
  exit: number;
  stdout: string;
  stderr: string;
  /** The output was past the limit, and only its end was kept. */
  truncated?: boolean;
}

/** `host.facts`: what stays true for a whole run. */
export interface Facts {
  hostname: string;
  /** The name that this host's kubelet has, or would take. */
  node: string;
  /** As in release file names: amd64, arm64. */
  arch: string;
  /** ID and VERSION_ID of os-release. */
  os: string;
  os_version: string;
  kernel: string;
  machine_id: string;
  /** The source address of the default route. */
  ip: string;
  ips: string[];
  cpus: number;
  memory_mb: number;
}

/** Every method throws a StepFailed "unreachable" when the host cannot be asked. A non-zero exit is a result. */
export interface HostReader {
  readonly host: Host;
  /** Trusted to only read, so it is repeated if the connection drops. Leaves no file on the host. */
  probe(command: Command): Promise<CommandResult>;
  /** Byte-exact; undefined if there is no such file. */
  read(path: string, signal: AbortSignal): Promise<Buffer | undefined>;
  /** For a file too large for memory. A missing file, or a transfer that is cut short, is an error on the stream. */
  readStream(path: string, signal: AbortSignal): Readable;
  facts(signal: AbortSignal): Promise<Facts>;
  /** A TCP connection, opened from the host. */
  connect(address: string, port: number, signal: AbortSignal): Promise<Duplex>;
}

export interface WriteOptions {
  /** Octal. Without it an existing file keeps its mode, and a new one gets 0644. */
  mode?: string;
  /** `user` or `user:group`. Without it an existing file keeps its owner. */
  owner?: string;
  signal: AbortSignal;
}

export interface HostWriter extends HostReader {
  /** Runs detached, at most once for this key; the host keeps its output and exit status. */
  runOnce(key: string, command: Command): Promise<CommandResult>;
  /** Waits for what `runOnce` started. "lost": it was killed, or the host rebooted under it. */
  attach(
    key: string,
    signal: AbortSignal,
    options?: Pick<Command, "secret">,
  ): Promise<CommandResult | "never-started" | "lost">;
  /** For a short change that is safe to repeat. */
  exec(command: Command): Promise<CommandResult>;
  /** Atomic, and makes the folders above it. */
  write(path: string, content: string | Uint8Array | Readable, options: WriteOptions): Promise<void>;
}

export interface HostPoolOptions {
  /** Keeps one run's detached commands apart from another's. */
  runId: string;
  /** Added to the environment of commands on `localhost`. */
  localEnvironment(): Promise<Record<string, string>>;
  /** Asks for the sudo password; absent with no terminal. */
  askPassword?(prompt: string): Promise<string>;
  secret(value: string): void;
  /** Says something once, such as that a new host key was recorded. */
  say(text: string, host: Host): void;
}

export interface HostPool {
  /** Has no method that changes anything. */
  reader(host: Host): HostReader;
  writer(host: Host): HostWriter;
  /** `finished`: nothing will attach again, so what the hosts kept of this run goes. */
  close(finished: boolean): Promise<void>;
}
