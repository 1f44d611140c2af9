import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { abortable, Cached, within } from "../async.ts";
import type { Host } from "../inventory/types.ts";
import { Connection, type Shared } from "./connection.ts";
import { Detached } from "./detached.ts";
import { readFacts } from "./facts.ts";
import { readFile, streamFile, writeFile } from "./files.ts";
import { makePrivateFolder, type PrivateFolder } from "./private-folder.ts";
import type { Command, HostPool, HostPoolOptions, HostReader, HostWriter } from "./types.ts";

/** Under sshd's default MaxStartups of 10, which a jump host applies to all hosts behind it. */
const HANDSHAKES_AT_ONCE = 8;
/** After this a handshake is taken to be waiting for a dead host, and no longer holds others up. */
const LONGEST_TURN = 1000;
/** With room for a long queue of handshakes, or for a person to type a password. */
const FACTS_TIMEOUT = 5 * 60_000;

function handshakeTurns(): Shared["turn"] {
  const queue: (() => void)[] = [];
  let free = HANDSHAKES_AT_ONCE;
  return async () => {
    if (free > 0) free--;
    else await new Promise<void>((resolve) => queue.push(resolve));
    let over = false;
    const timer = setTimeout(end, LONGEST_TURN);
    function end() {
      if (over) return;
      over = true;
      clearTimeout(timer);
      const next = queue.shift();
      if (next) next();
      else free++;
    }
    return end;
  };
}

/** A socket's path holds 103 bytes, and ssh adds 17 to it and expands `%`. */
function makeSocketFolder(): PrivateFolder {
  return makePrivateFolder(join(/^[\w/.-]{1,56}$/.test(tmpdir()) ? tmpdir() : "/tmp", "keelhaul-"));
}

function openHost(host: Host, shared: Shared, options: HostPoolOptions) {
  const connection = new Connection(host, shared);
  const detached = new Detached(connection, options.runId);
  // Callers share the reading, so no one caller's signal may end it.
  const facts = new Cached(() => within(FACTS_TIMEOUT, (signal) => readFacts(connection, signal)));
  let changed = false;

  async function completed(command: Command): Promise<Command> {
    if (host.name !== "localhost" || command.bare) return command;
    const local = await abortable(options.localEnvironment(), command.signal);
    return { ...command, env: { ...local, ...command.env }, holds: local.KUBECONFIG && dirname(local.KUBECONFIG) };
  }
  const run = async (command: Command) => connection.run(await completed(command));

  const reader: HostReader = {
    host,
    probe: run,
    read: (path, signal) => readFile(connection, path, signal),
    readStream: (path, signal) => streamFile(connection, path, signal),
    connect: (address, port, signal) => connection.connect(address, port, signal),
    facts: (signal) => abortable(facts.get(), signal),
  };
  const writer: HostWriter = {
    ...reader,
    exec: run,
    write: (path, content, writeOptions) => writeFile(connection, path, content, writeOptions),
    attach(key, signal, { secret } = {}) {
      changed = true;
      return detached.attach(key, { signal, secret });
    },
    async runOnce(key, command) {
      changed = true;
      return detached.runOnce(key, await completed(command));
    },
  };
  async function close(finished: boolean): Promise<void> {
    if (finished && changed) await detached.forgetRun();
    await connection.sessions.close();
  }
  return { reader, writer, close };
}

export function createHostPool(options: HostPoolOptions): HostPool {
  const hosts = new Map<string, ReturnType<typeof openHost>>();
  const said = new Set<string>();
  let socketFolder: PrivateFolder | undefined;
  let sockets = 0;
  let askedPassword: Promise<string> | undefined;

  const shared: Shared = {
    turn: handshakeTurns(),
    newControlPath: () => join((socketFolder ??= makeSocketFolder()).path, String(sockets++)),
    askPassword: async () => (askedPassword ??= options.askPassword?.("sudo password: ")),
    secret: (value) => options.secret(value),
    say(text, host) {
      const saying = `${host.name} ${text}`;
      if (!said.has(saying)) options.say(text, host);
      said.add(saying);
    },
  };

  function opened(host: Host) {
    const entry = hosts.get(host.name) ?? openHost(host, shared, options);
    hosts.set(host.name, entry);
    return entry;
  }

  return {
    reader: (host) => opened(host).reader,
    writer: (host) => opened(host).writer,
    async close(finished) {
      await Promise.all([...hosts.values()].map(({ close }) => close(finished)));
      socketFolder?.remove();
    },
  };
}
