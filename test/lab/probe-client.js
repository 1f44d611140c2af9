// Asks the API and a Service five times a second until standard input ends, and then prints what it saw.
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { parse } from "yaml";

const INTERVAL = 200;
const PATIENCE = 2000;

const [kubeconfig, serviceUrl] = process.argv.slice(2);
const { clusters, users } = parse(readFileSync(kubeconfig, "utf8"));
const [ca, cert, key] = [
  clusters[0].cluster["certificate-authority-data"],
  users[0].user["client-certificate-data"],
  users[0].user["client-key-data"],
].map((data) => Buffer.from(data, "base64"));

/** A new connection each time, and no second try. Gives the fault, if any. */
const ask = (client, url, options) =>
  new Promise((resolve) => {
    const request = client.get(url, { ...options, agent: false, signal: AbortSignal.timeout(PATIENCE) }, (response) => {
      response.resume().on("error", (error) => resolve(error.message));
      response.on("end", () => resolve(response.statusCode === 200 ? undefined : `status ${response.statusCode}`));
    });
    request.on("error", (error) => resolve(error.message));
  });

function probe(client, url, options) {
  const seen = { requests: 0, failures: [], longestGap: 0 };
  const asked = [];
  let lastGood = Date.now();
  const closeGap = () => {
    seen.longestGap = Math.max(seen.longestGap, Date.now() - lastGood);
    lastGood = Date.now();
  };
  async function once() {
    const at = new Date().toISOString();
    seen.requests++;
    const fault = await ask(client, url, options);
    if (fault) seen.failures.push({ at, fault });
    else closeGap();
  }
  const timer = setInterval(() => asked.push(once()), INTERVAL);
  return async () => {
    clearInterval(timer);
    closeGap();
    await Promise.all(asked);
    return seen;
  };
}

// One object by name is read from etcd, and not from a cache.
const stopApi = probe(https, `${clusters[0].cluster.server}/api/v1/namespaces/default`, { ca, cert, key });
const stopService = probe(http, serviceUrl, {});
process.stderr.write("probing\n");
process.stdin.resume().on("end", async () => {
  const [api, service] = await Promise.all([stopApi(), stopService()]);
  process.stdout.write(JSON.stringify({ api, service }));
});
