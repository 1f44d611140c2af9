import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stringify } from "yaml";
import { until } from "../support/processes.ts";
import { kubectl, kubectlJson } from "./clients.ts";
import { ADDRESSES, BUSYBOX, kubeconfigFile } from "./layout.ts";
import { attemptInLab, spawnInLab } from "./network.ts";

const NODE_PORT = 30080;
/** Through a node that never holds one of its pods, as a client in the cluster would come. */
const SERVICE_URL = `http://${ADDRESSES["cp-1"]}:${NODE_PORT}/passwd`;

const labels = { app: "web" };
const container = {
  name: "web",
  image: BUSYBOX,
  args: ["httpd", "-f", "-p", "8080", "-h", "/etc"],
  readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
};
const WEB = [
  {
    apiVersion: "apps/v1",
    kind: "Deployment",
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      // httpd ignores SIGTERM, so it serves through the grace period while proxies take it out.
      template: { metadata: { labels }, spec: { terminationGracePeriodSeconds: 2, containers: [container] } },
    },
  },
  {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    spec: { minAvailable: 1, selector: { matchLabels: labels } },
  },
  {
    apiVersion: "v1",
    kind: "Service",
    spec: { type: "NodePort", selector: labels, ports: [{ port: 8080, nodePort: NODE_PORT }] },
  },
];

/** A two-replica Service with a budget, once it answers. */
export async function deployWeb() {
  const input = WEB.map((object) => stringify({ ...object, metadata: { name: "web" } })).join("---\n");
  await kubectl("apply", "-f", "-", { input });
  const ready = async () => (await kubectlJson("get", "pdb", "web")).status.currentHealthy === 2;
  await until("two replicas of web", ready, 90_000, 400);
  const fetch = ["-e", `fetch("${SERVICE_URL}", {signal: AbortSignal.timeout(1000)})`];
  await until("the Service", async () => (await attemptInLab(process.execPath, fetch)).code === 0, 60_000, 400);
}

/**
 * Starts two clients that each ask five times a second: one the API through the load balancer, one `deployWeb`'s Service.
 * `stop()` gives `{api, service}`, each `{requests, failures, longestGap}`; a gap is the milliseconds between good answers.
 */
export async function startProbes() {
  const words = [join(import.meta.dirname, "probe-client.js"), kubeconfigFile, SERVICE_URL];
  const child = spawnInLab(process.execPath, words, { stdio: ["pipe", "pipe", "pipe"] });
  const report = text(child.stdout);
  await once(child.stderr, "data");
  return {
    async stop() {
      child.stdin.end();
      return JSON.parse(await report);
    },
  };
}
