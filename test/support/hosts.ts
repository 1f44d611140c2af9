import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { createHostPool } from "../../src/host/pool.ts";
import { workspace } from "./workspace.ts";

export const never = new AbortController().signal;

/** A host of the inventory for a test sshd. */
export const hostOn = (sshd, vars = {}, name = "h-1") => {
  const all = { ...sshd.hostVars, ...vars };
  return { name, address: all.ansible_host, vars: all };
};

export const localHost = (name = "localhost") => ({ name, address: name, vars: { ansible_connection: "local" } });

/** A pool that is closed when the test ends. */
export function testPool(options = {}) {
  const [said, secrets] = [[], []];
  const pool = createHostPool({
    runId: randomUUID(),
    localEnvironment: async () => ({}),
    secret: (value) => secrets.push(value),
    say: (text) => said.push(text),
    ...options,
  });
  onTestFinished(() => pool.close(true));
  return { ...pool, said, secrets };
}

export const ask = (shell, script, more = {}) => shell.probe({ script, signal: never, ...more });

/** Puts a server on a loopback port until the test ends, and gives the port. */
export async function listening(server) {
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** A workspace whose workflow has these steps, given as YAML, on one host of a test sshd. */
export function onHost(sshd, steps, files = {}) {
  const space = workspace({
    "inventory.yaml": JSON.stringify({ workers: { hosts: { h: sshd.hostVars } } }),
    "flow.yaml": `name: flow\nsteps:\n- hosts: h\n  steps:\n${steps.replace(/^/gm, "    ")}\n`,
    ...files,
  });
  const call = (verb, flag, env) =>
    space.keelhaul([verb, "flow.yaml", "-i", "inventory.yaml", flag], {
      KEELHAUL_CACHE_DIR: space.path("cache"),
      ...env,
    });
  return {
    ...space,
    run: (env = {}) => call("run", "--yes", env),
    plan: (env = {}) => call("plan", "--exit-code", env),
  };
}
