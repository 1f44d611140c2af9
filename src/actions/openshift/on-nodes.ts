import { z } from "zod";
import { type ApplyContext, defineAction, type ReadContext, type Result } from "../../action.ts";
import { mapFew } from "../../async.ts";
import { StepFailed } from "../../errors.ts";
import { Api } from "../../kube/api.ts";
import { hasStatus } from "../../kube/errors.ts";
import type { KubeObject } from "../../kube/object.ts";
import { formatSelector } from "../../kube/selector.ts";
import { sha256Of } from "../../net/checksums.ts";
import { counted, oneLine, specOf, statusOf } from "../../readiness/fields.ts";
import { DAEMON_SETS, NODES, PODS } from "../../readiness/kinds.ts";
import type { NodeStatus } from "../../readiness/nodes.ts";
import { containersOf, isFinished, type PodSpec, type PodStatus } from "../../readiness/pods.ts";
import { passGate } from "../kube/gating.ts";
import { disrupting } from "./survey.ts";

/** Its namespace admits privileged pods on any node, and every node has its image. */
const DAEMON = { ...DAEMON_SETS, namespace: "openshift-machine-config-operator", name: "machine-config-daemon" };

/** A kubelet starts an unfinished pod again after a reboot, which must not power its node off a second time. */
const SAME_BOOT =
  '[ "$(cat /proc/sys/kernel/random/boot_id)" = "$BOOT_ID" ] || { echo "the node has rebooted"; exit 1; }';

const input = z.strictObject({
  on_nodes: z.array(z.string().min(1)).describe("The Nodes on which to run a script as root, through a pod on each"),
  script: z.string().min(1).describe("Must be safe to repeat"),
  env: z.record(z.string(), z.string()).default({}).describe("It is stored in the pods, so no secret belongs here"),
  disrupts: z.enum(["poweroff", "reboot", "restart"]).optional(),
});

type Input = z.infer<typeof input>;

interface Data {
  nodes: KubeObject[];
  image: string;
}

const digest = (text: string) => sha256Of(text).slice(0, 16);

/** A step deletes only its own pods: another's may be running beside them. */
const labelsOf = (given: Input, runId: string) => ({
  "keelhaul.io/on-nodes": digest(runId),
  "keelhaul.io/step": digest(JSON.stringify(given)),
});

/** A pod's command and variables would have `$(NAME)` filled in, and `$$` halved. */
const literal = (text: string) => text.replaceAll("$", () => "$$");

function podFor(node: KubeObject, image: string, given: Input, { key, runId }: ApplyContext): KubeObject {
  const { script, env } = given;
  const nodeName = node.metadata.name;
  const BOOT_ID = statusOf<NodeStatus>(node).nodeInfo?.bootID ?? "";
  const container = {
    name: "script",
    image,
    imagePullPolicy: "IfNotPresent",
    command: ["chroot", "/host", "sh", "-ec", literal(`${SAME_BOOT}\n${script}`)],
    env: Object.entries({ ...env, BOOT_ID }).map(([name, value]) => ({ name, value: literal(value) })),
    securityContext: { privileged: true, runAsUser: 0 },
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: [{ name: "host", mountPath: "/host" }],
  };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name: `keelhaul-${digest(`${runId} ${key} ${nodeName}`)}`,
      namespace: DAEMON.namespace,
      labels: labelsOf(given, runId),
    },
    spec: {
      nodeName,
      hostPID: true,
      hostNetwork: true,
      restartPolicy: "Never",
      automountServiceAccountToken: false,
      tolerations: [{ operator: "Exists" }],
      containers: [container],
      volumes: [{ name: "host", hostPath: { path: "/" } }],
    },
  };
}

function failureOf(pod: KubeObject): string[] {
  if (statusOf<PodStatus>(pod).phase !== "Failed") return [];
  const terminated = containersOf(pod)[0]?.state?.terminated;
  const why = terminated ? `exited ${terminated.exitCode}: ${terminated.message ?? ""}` : "was not started";
  return [`on ${specOf<PodSpec>(pod).nodeName} the script ${oneLine(why)}`];
}

async function locate(names: string[], context: ReadContext): Promise<Data> {
  const api = new Api(context);
  const [all, daemon] = await Promise.all([api.list(NODES), api.get(DAEMON)]);
  const template = daemon && specOf<{ template: { spec: { containers: { image: string }[] } } }>(daemon).template;
  const image = template?.spec.containers[0]?.image;
  if (!image)
    throw new StepFailed(`there is no DaemonSet ${DAEMON.namespace}/${DAEMON.name}, whose image the pods use`);
  const byName = new Map(all.map((node) => [node.metadata.name, node]));
  const missing = names.find((name) => !byName.has(name));
  if (missing) throw new StepFailed(`the cluster has no Node ${missing}`);
  return { nodes: names.flatMap((name) => byName.get(name) ?? []), image };
}

/** The pods are named after the step's key, so a resume finds those that were made before. */
async function runPods(given: Input, { nodes, image }: Data, context: ApplyContext): Promise<Result> {
  const api = new Api(context);
  const pods = nodes.map((node) => podFor(node, image, given, context));
  await mapFew(pods, (pod) =>
    api.create(pod).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
    }),
  );
  const targets = [{ ...PODS, namespace: DAEMON.namespace, names: pods.map(({ metadata }) => metadata.name) }];
  const ended = await passGate({ targets, until: { source: "its script has ended", test: isFinished } }, context);
  const failures = ended.flatMap(failureOf);
  if (failures.length > 0) throw new StepFailed(failures.join("\n"), { reason: "command" });
  return {};
}

export const onNodes = defineAction<Input, Data>({
  name: "on_nodes",
  input,
  fields: { script: "script", "env.*": "text" },
  needs: () => ["cluster"],
  describe: ({ on_nodes: nodes, script, disrupts: kind }) => ({
    summary: `run a script on ${counted(nodes.length, "node")}, through privileged pods`,
    detail: script,
    disruptions: kind && disrupting(kind, nodes),
  }),
  async inspect(given, context) {
    const names = given.on_nodes;
    if (names.length === 0) return { state: "right" };
    const pods = {
      kind: "Pod",
      namespace: DAEMON.namespace,
      selector: formatSelector({ matchLabels: labelsOf(given, context.runId) }),
    };
    const undo = {
      title: "delete the pods on the nodes",
      step: { delete: { ...pods, wait: false } },
      when: "always" as const,
    };
    return { state: "change", change: { undos: [undo] }, data: await locate(names, context) };
  },
  apply: runPods,
  reattach: async (given, _memo, context) => runPods(given, await locate(given.on_nodes, context), context),
});
