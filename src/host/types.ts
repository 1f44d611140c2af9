import type { Duplex, Readable } from "node:stream";
import type { Host } from "../inventory/types.ts";

export interface Command {
  /** POSIX shell. It stops at the first failing command. */
  script: string;
  /** Sent on standard input: never parsed as shell, never seen in `ps`. */
  env?: Record<string, string>;
  stdin?: string | Uint8Array;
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
  facts(signal: AbortSignal): Promise<Facts>;
  /** A TCP connection, opened from the host. */
  connect(address: string, port: number, signal: AbortSignal): Promise<Duplex>;
}

export interface WriteOptions {
  mode?: string;
  owner?: string;
  signal: AbortSignal;
}

export interface HostWriter extends HostReader {
  /** Runs detached, at most once for this key; the host keeps its output and exit status. */
  runOnce(key: string, command: Command): Promise<CommandResult>;
  /** Waits for what `runOnce` started. "lost": the host rebooted under it. */
  attach(key: string, signal: AbortSignal): Promise<CommandResult | "never-started" | "lost">;
  /** For a short change that is safe to repeat. */
  exec(command: Command): Promise<CommandResult>;
  /** Atomic, and makes the folders above it. */
  write(path: string, content: string | Uint8Array | Readable, options: WriteOptions): Promise<void>;
}

export interface HostPoolOptions {
  /** Keeps one run's detached commands apart from another's. */
  runId: string;
  /** Added to the environment of commands on this machine. */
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
