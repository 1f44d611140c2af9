import { createHash, randomUUID } from "node:crypto";
import { condition, CONFIG } from "./client.ts";
import { POOLS } from "./machine-config.ts";

const apiVersion = "config.openshift.io/v1";
export const VERSION = `${CONFIG}/clusterversions/version`;
export const OPERATORS = `${CONFIG}/clusteroperators`;
const NAMES = ["etcd", "kube-apiserver", "ingress", "machine-config"];
const TIME = "2026-01-01T00:00:00Z";

export const release = (version) => ({
  version,
  image: `registry.example.test/release@sha256:${createHash("sha256").update(version).digest("hex")}`,
});

const entry = (wanted, state) => ({ ...wanted, state, verified: true, startedTime: TIME, completionTime: TIME });
const versionOf = (operator) => operator.status.versions[0].version;
const isAvailable = ({ status }) => status.conditions.some((one) => one.type === "Available" && one.status === "True");

/** Plays the cluster version operator. Like the real one, it calls a release complete without waiting for the workers. */
export function versionOperator(api, machines) {
  const settings = { refusal: "" };

  const setOperator = (name, ...more) =>
    api.patch(`${OPERATORS}/${name}/status`, { status: { conditions: [condition("Available", true), ...more] } });

  /** The cluster is still installing until every operator is available. */
  async function install(version) {
    await api.create(`${CONFIG}/schedulers`, {
      apiVersion,
      kind: "Scheduler",
      metadata: { name: "cluster" },
      spec: {},
    });
    for (const name of NAMES) {
      await api.create(OPERATORS, { apiVersion, kind: "ClusterOperator", metadata: { name }, spec: {} });
      const status = {
        versions: [{ name: "operator", version }],
        conditions: [condition("Available", name !== "ingress")],
      };
      await api.patch(`${OPERATORS}/${name}/status`, { status });
    }
    const spec = { channel: "stable", clusterID: randomUUID() };
    await api.create(`${CONFIG}/clusterversions`, {
      apiVersion,
      kind: "ClusterVersion",
      metadata: { name: "version" },
      spec,
    });
    const history = [entry(release(version), "Partial")];
    const status = {
      desired: release(version),
      history,
      availableUpdates: [],
      observedGeneration: 1,
      versionHash: "x",
    };
    await api.patch(`${VERSION}/status`, { status });
  }

  async function advance(operator, version) {
    if (operator.metadata.name === "machine-config") {
      for (const { metadata } of await api.list(POOLS)) await machines.setRelease(metadata.name, version);
      await machines.reconcile();
      const { spec, status } = await api.get(`${POOLS}/master`);
      if (status.configuration.name !== spec.configuration.name) return;
    }
    await api.patch(`${OPERATORS}/${operator.metadata.name}/status`, {
      status: { versions: [{ name: "operator", version }] },
    });
  }

  async function reconcile() {
    const object = await api.get(VERSION);
    if (!object?.status) return;
    let { desired, history } = object.status;
    const asked = object.spec.desiredUpdate;
    const isNew = asked && asked.image !== desired.image;
    if (isNew && !settings.refusal) {
      desired = { version: asked.version, image: asked.image };
      history = [entry(desired, "Partial"), ...history];
    }
    const operators = await api.list(OPERATORS);
    const behind = operators.find((operator) => versionOf(operator) !== desired.version);
    if (behind) await advance(behind, desired.version);
    else if (operators.every(isAvailable)) history = [entry(desired, "Completed"), ...history.slice(1)];
    const isRefused = isNew && settings.refusal;
    const conditions = [
      condition("ReleaseAccepted", !isRefused, { message: isRefused || "Payload loaded" }),
      condition(
        "Available",
        history.some(({ state }) => state === "Completed"),
      ),
      condition("Progressing", history[0].state !== "Completed", { message: `Working towards ${desired.version}` }),
    ];
    const status = { observedGeneration: object.metadata.generation, desired, history, conditions };
    await api.ensure(`${VERSION}/status`, object, { status });
  }

  return { settings, install, setOperator, reconcile };
}
