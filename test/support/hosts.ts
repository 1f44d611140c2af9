import { randomUUID } from "node:crypto";
import { onTestFinished } from "vitest";
import { createHostPool } from "../../src/host/pool.ts";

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
