import { parse, stringify } from "yaml";
import { until } from "../../support/processes.ts";
import { kubectl, kubectlJson, tryKubectl } from "../clients.ts";
import { CONTROL_PLANES } from "../layout.ts";
import { currentBoot, powerCycle } from "../power.ts";
import { putFiles, ssh } from "../ssh.ts";
import { applyAll, deletePods, httpsServer } from "./backends.ts";

const MANIFEST = "/etc/kubernetes/manifests/kube-controller-manager.yaml";
const ASIDE = "/etc/kubernetes/kube-controller-manager.aside";
const CONTROLLER_PODS = ["pods", "-n", "kube-system", "-l", "component=kube-controller-manager"];
export const DEADLOCK_MESSAGE = "unable to retrieve the complete list of server APIs";

// Today's controller manager survives a dead aggregated API. This makes it die as OpenShift 3's did.
const WRAPPER = `ask() { /lab/kubectl --kubeconfig /etc/kubernetes/controller-manager.conf --request-timeout 5s get "$@"; }
each='{range .items[?(@.spec.service.name)]}{.spec.group}/{.spec.version} {end}'
until apis=\`ask apiservices -o "jsonpath=$each" 2>/dev/null\`; do /lab/sleep 1; done
for api in $apis; do
  ask --raw "/apis/$api" >/dev/null 2>&1 || dead="$dead, $api: the server is currently unable to handle the request"
done
if [ -n "$dead" ]; then
  echo "F0101 00:00:00.000000 1 controllermanager.go:1] error building controller context: failed to get supported resources from server: ${DEADLOCK_MESSAGE}:\${dead#,}" >&2
  exit 255
fi
exec kube-controller-manager "$@"`;

/** The image has no shell, so the wrapper borrows the host's programs. */
function wrapped(manifest, kubectlPath) {
  const pod = parse(manifest);
  const [container] = pod.spec.containers;
  if (container.command[0] === "/lab/sh") return manifest;
  container.command = ["/lab/sh", "-c", WRAPPER, ...container.command];
  for (const [name, path] of Object.entries({ sh: "/usr/bin/dash", sleep: "/usr/bin/sleep", kubectl: kubectlPath })) {
    pod.spec.volumes.push({ name: `lab-${name}`, hostPath: { path, type: "File" } });
    container.volumeMounts.push({ name: `lab-${name}`, mountPath: `/lab/${name}`, readOnly: true });
  }
  return stringify(pod, { version: "1.1" });
}

const backendOf = (group) => ({ namespace: "kube-system", name: `${group.split(".")[0]}-server` });
const storeOf = (group) => ({ namespace: "kube-system", name: `${group.split(".")[0]}-store` });
export const apiServiceName = (group) => `v1beta1.${group}`;

/** With `needsStore` the backend stays Ready, but its discovery fails while a second Deployment has no pod. */
async function installApi(group, needsStore) {
  const discovery = { kind: "APIResourceList", apiVersion: "v1", groupVersion: `${group}/v1beta1`, resources: [] };
  const rules = [
    `http-request return status 200 content-type application/json string '${JSON.stringify(discovery)}' if { path /apis/${group}/v1beta1 }`,
    "http-request return status 404",
  ];
  let backends = "";
  if (needsStore) {
    const store = storeOf(group);
    await applyAll((await httpsServer({ ...store, rules: ["http-request return status 200"] })).objects);
    const { clusterIP } = (await kubectlJson("get", "service", store.name, "-n", store.namespace)).spec;
    backends = `backend store\n  server store ${clusterIP}:443 check inter 500ms fall 1 rise 1`;
    rules.unshift("http-request return status 503 if { nbsrv(store) eq 0 }");
  }
  const service = backendOf(group);
  const { objects, caBundle } = await httpsServer({ ...service, rules, backends });
  await applyAll([
    ...objects,
    {
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: {
        name: apiServiceName(group),
        labels: { app: service.name },
        annotations: { "example.test/owner": "lab" },
      },
      spec: { group, version: "v1beta1", service, caBundle, groupPriorityMinimum: 100, versionPriority: 100 },
    },
  ]);
  // A backend from an earlier break has the old certificate.
  await kubectl("delete", "pods", "-n", service.namespace, "-l", `app=${service.name}`, "--wait=false");
  await untilAvailable([group]);
}

const discoveryWorks = async (group) =>
  (await tryKubectl("get", "--raw", `/apis/${group}/v1beta1`, "--request-timeout=3s")).code === 0;

export async function untilAvailable(groups, timeout = 60_000) {
  for (const group of groups) await until(`the discovery of ${group}`, () => discoveryWorks(group), timeout, 300);
}

async function stopControllerManager(host) {
  const [kubectlPath, ...lines] = (
    await ssh(
      host,
      `command -v kubectl; [ ! -e ${MANIFEST} ] || mv ${MANIFEST} ${ASIDE}; cat ${ASIDE}
      while grep -qsx kube-controller /proc/[0-9]*/comm; do sleep 0.2; done`,
    )
  ).split("\n");
  await putFiles(host, { [ASIDE]: wrapped(lines.join("\n"), kubectlPath) });
}

async function allCrashLoop(since) {
  const { code, stdout } = await tryKubectl("get", ...CONTROLLER_PODS, "-o", "json", "--request-timeout=3s");
  const crashed = ({ spec, status }) => {
    const { state, lastState } = status.containerStatuses?.[0] ?? {};
    const ended = state?.terminated ?? (state?.waiting && lastState?.terminated);
    const from = Math.max(since, currentBoot(spec.nodeName).time) - 1000;
    return ended?.exitCode === 255 && Date.parse(ended.startedAt) >= from && lastState?.terminated;
  };
  return code === 0 && JSON.parse(stdout).items.filter(crashed).length === CONTROL_PLANES.length;
}

/**
 * Aggregated APIs whose backends need the controller manager, which will not start without them.
 * `running` is the variant whose backend shows 1/1 Running.
 */
export async function apiserviceDeadlock({ groups = ["metrics.k8s.io"], running = false, powerCut = true } = {}) {
  await Promise.all(groups.map((group) => installApi(group, running)));
  await Promise.all(CONTROL_PLANES.map(stopControllerManager));
  await Promise.all(groups.map((group) => deletePods((running ? storeOf : backendOf)(group))));
  for (const group of groups) await until(`${group} to fail`, async () => !(await discoveryWorks(group)), 60_000, 300);
  const since = Date.now();
  await Promise.all(CONTROL_PLANES.map((host) => ssh(host, `mv ${ASIDE} ${MANIFEST}; systemctl restart kubelet`)));
  if (powerCut) await powerCycle();
  await until("every controller manager to crash in a loop", () => allCrashLoop(since), 180_000, 500);
  for (const { namespace, name } of running ? groups.map(backendOf) : []) {
    const isUp = ({ spec, status }) =>
      status.containerStatuses?.[0].ready &&
      Date.parse(status.containerStatuses[0].state.running?.startedAt) >= currentBoot(spec.nodeName).time - 1000;
    const backendRuns = async () =>
      (await kubectlJson("get", "pods", "-n", namespace, "-l", `app=${name}`)).items.some(isUp);
    await until(`${name} to run`, backendRuns, 120_000, 500);
  }
}

/** Until the kubelet holds every controller manager back for this long, as it writes the time: "1m20s". */
export async function untilBackOff(time) {
  const isHeld = ({ status }) => status.containerStatuses[0].state.waiting?.message?.includes(`back-off ${time}`);
  const allHeld = async () => (await kubectlJson("get", ...CONTROLLER_PODS)).items.every(isHeld);
  await until(`a back-off of ${time}`, allHeld, 300_000, 1000);
}

/** The benchmark's baseline: remove the APIService, delete the controller managers' pods, wait, and put it back. */
export async function cureDeadlockByHand(groups = ["metrics.k8s.io"]) {
  const saved = await Promise.all(groups.map((group) => kubectlJson("get", "apiservice", apiServiceName(group))));
  await kubectl("delete", "apiservice", ...groups.map(apiServiceName));
  await kubectl("delete", ...CONTROLLER_PODS, "--wait=false");
  for (const { namespace, name } of groups.map(backendOf)) {
    const isReady = (pod) => pod.status.containerStatuses?.[0].ready;
    const backendRuns = async () =>
      (await kubectlJson("get", "pods", "-n", namespace, "-l", `app=${name}`)).items.some(isReady);
    await until(`${name} to run`, backendRuns, 420_000, 500);
  }
  await applyAll(
    saved.map(({ apiVersion, kind, metadata: { name, labels, annotations }, spec }) => ({
      apiVersion,
      kind,
      metadata: { name, labels, annotations },
      spec,
    })),
  );
  await untilAvailable(groups);
}
