import assert from "node:assert/strict";
import { join } from "node:path";
import { startApiServer } from "../../test/support/api-server.ts";
import { kubernetesDir } from "../../test/support/tools.ts";
import { KEELHAUL } from "./measure.ts";

/** A real API server for one row, with both tools' command lines aimed at it. */
export async function apiServer(bench, options = {}) {
  const server = bench.own(await startApiServer(options));
  const credentials = ["--kubeconfig", server.kubeconfig];
  const kubectl = [join(await kubernetesDir(), "kubectl"), ...credentials, "--cache-dir", join(bench.dir, "kubectl")];
  async function must(...request) {
    const { status, body } = await server.request(...request);
    assert.ok(status < 300, `${request[0]} ${request[1]} gave ${status}: ${body.message}`);
    return body;
  }
  let serial = 0;
  return {
    server,
    must,
    keelhaul: (...args) => [...KEELHAUL, ...args, ...credentials, "--state-dir", join(bench.dir, "state")],
    kubectl: (...args) => [...kubectl, ...args],
    newNamespace: async () =>
      (await must("POST", "/api/v1/namespaces", { metadata: { name: `bench-${++serial}` } })).metadata.name,
  };
}
