import { createHash } from "node:crypto";
import { condition, CONFIG, MACHINE, NODES } from "./client.ts";

const apiVersion = "machineconfiguration.openshift.io/v1";
export const POOLS = `${MACHINE}/machineconfigpools`;
export const MACHINE_CONFIGS = `${MACHINE}/machineconfigs`;
export const KUBELET_CONFIGS = `${MACHINE}/kubeletconfigs`;
export const SUFFIX = "machineconfiguration.openshift.io/mc-name-suffix";
export const CURRENT = "machineconfiguration.openshift.io/currentConfig";
const ROLE = "machineconfiguration.openshift.io/role";
const KUBELET_FILE = "/etc/kubernetes/kubelet.conf";

const labelsMatch = ({ matchLabels }, { metadata }) =>
  Object.entries(matchLabels).every(([key, value]) => metadata.labels?.[key] === value);
const filesOf = (config) => config.spec.config.storage.files;
const specWith = (files) => ({ config: { ignition: { version: "3.2.0" }, storage: { files } } });
const file = (path, text) => ({ path, contents: { source: `data:,${encodeURIComponent(text)}` } });

export const poolLabel = (name) => ({ [`pools.operator.machineconfiguration.openshift.io/${name}`]: "" });

/**
 * Plays the machine config operator: KubeletConfigs, renders, one node of a pool at a time, and schedulable masters.
 * `settings.renders` and `settings.rolls(pool)` hold it back; `settings.dashBug` is Red Hat Bugzilla 1946584.
 */
export function machineConfigOperator(api) {
  const settings = { dashBug: false, renders: true, rolls: (_pool) => true, retries: true };

  async function writeConfig(name, role, files, metadata = {}) {
    const object = {
      apiVersion,
      kind: "MachineConfig",
      metadata: { name, labels: role && { [ROLE]: role }, ...metadata },
      spec: specWith(files),
    };
    if (!(await api.create(MACHINE_CONFIGS, object)))
      await api.patch(`${MACHINE_CONFIGS}/${name}`, { spec: object.spec });
  }

  const setRelease = (pool, version) =>
    writeConfig(`00-${pool}`, pool, [file("/etc/os-release", version), file(KUBELET_FILE, '{"maxPods":250}')]);

  async function addPool(name, version, labels = {}) {
    await setRelease(name, version);
    const spec = {
      machineConfigSelector: { matchLabels: { [ROLE]: name } },
      nodeSelector: { matchLabels: { [`node-role.kubernetes.io/${name}`]: "" } },
    };
    await api.create(POOLS, { apiVersion, kind: "MachineConfigPool", metadata: { name, labels }, spec });
  }

  function suffixFor(config, siblings) {
    const own = config.metadata.annotations?.[SUFFIX];
    const others = siblings.flatMap(({ metadata }) => metadata.annotations?.[SUFFIX] ?? []);
    if (own !== undefined || others.length === 0) return own ?? "";
    const bad = others.find((suffix) => !/^\d*$/.test(suffix));
    if (bad)
      throw new Error(`could not get kubelet config key: error converting ${bad} to int: strconv.Atoi: invalid syntax`);
    return String(Math.max(...others.map(Number)) + 1);
  }

  async function generate(config, configs, pools) {
    const { metadata, spec } = config;
    if (spec.kubeletConfig.cgroupDriver) throw new Error("KubeletConfiguration: cgroupDriver is not allowed to be set");
    for (const pool of pools.filter((one) => labelsMatch(spec.machineConfigPoolSelector, one))) {
      const suffix = suffixFor(
        config,
        configs.filter((one) => labelsMatch(one.spec.machineConfigPoolSelector, pool)),
      );
      const name = `99-${pool.metadata.name}-generated-kubelet${suffix && `-${suffix}`}`;
      const words = name.split("-");
      const noted = metadata.annotations?.[SUFFIX] ?? (settings.dashBug && words.length > 4 ? words.at(-1) : suffix);
      const finalizers = [...new Set([...(metadata.finalizers ?? []), name])];
      const ownerReferences = [
        { apiVersion, kind: "KubeletConfig", name: metadata.name, uid: metadata.uid, controller: true },
      ];
      const text = JSON.stringify({ maxPods: 250, ...spec.kubeletConfig });
      await writeConfig(name, pool.metadata.name, [file(KUBELET_FILE, text)], { ownerReferences });
      Object.assign(metadata, { annotations: { [SUFFIX]: noted } });
      await api.patch(`${KUBELET_CONFIGS}/${metadata.name}`, {
        metadata: { annotations: { [SUFFIX]: noted }, finalizers },
      });
    }
  }

  /** Like the real one, it answers a changed spec and retries a failure, and ignores a changed annotation. */
  async function syncKubeletConfigs(pools) {
    const configs = await api.list(KUBELET_CONFIGS);
    for (const config of configs) {
      const { metadata, status = {} } = config;
      const earlier = status.conditions ?? [];
      const isRetried = earlier.at(-1)?.type === "Failure" && settings.retries;
      if (status.observedGeneration === metadata.generation && !isRetried) continue;
      const outcome = await generate(config, configs, pools).then(
        () => condition("Success", true, { message: "Success" }),
        (error) =>
          error.status ? Promise.reject(error) : condition("Failure", false, { message: `Error: ${error.message}` }),
      );
      const conditions = earlier.at(-1)?.message === outcome.message ? earlier : [...earlier, outcome];
      const wanted = { status: { observedGeneration: metadata.generation, conditions } };
      await api.ensure(`${KUBELET_CONFIGS}/${metadata.name}/status`, config, wanted);
    }
  }

  async function render(pool, machineConfigs) {
    const sources = machineConfigs.filter((config) => labelsMatch(pool.spec.machineConfigSelector, config));
    const files = [...new Map(sources.flatMap(filesOf).map((one) => [one.path, one])).values()];
    const name = `rendered-${pool.metadata.name}-${createHash("sha256").update(JSON.stringify(files)).digest("hex").slice(0, 12)}`;
    if (!machineConfigs.some(({ metadata }) => metadata.name === name)) await writeConfig(name, undefined, files);
    const configuration = { name, source: sources.map(({ metadata }) => ({ name: metadata.name })) };
    return api.ensure(`${POOLS}/${pool.metadata.name}`, pool, { spec: { configuration } });
  }

  async function roll(pool, nodes) {
    const { metadata, spec } = pool;
    const behind = nodes.filter((node) => node.metadata.annotations?.[CURRENT] !== spec.configuration.name);
    const isDone = behind.length === 0;
    const updated = nodes.length - behind.length;
    const cordoned = nodes.filter((node) => node.spec.unschedulable).length;
    const status = {
      observedGeneration: metadata.generation,
      configuration: isDone ? spec.configuration : pool.status?.configuration,
      machineCount: nodes.length,
      updatedMachineCount: updated,
      readyMachineCount: Math.max(updated - cordoned, 0),
      unavailableMachineCount: cordoned,
      conditions: [condition("Updated", isDone), condition("Updating", !isDone && !spec.paused)],
    };
    await api.ensure(`${POOLS}/${metadata.name}/status`, pool, { status });
    if (isDone || spec.paused || !settings.rolls(metadata.name)) return;
    await api.patch(`${NODES}/${behind[0].metadata.name}`, {
      metadata: { annotations: { [CURRENT]: spec.configuration.name } },
    });
  }

  async function openMasters(nodes) {
    if (!(await api.get(`${CONFIG}/schedulers/cluster`))?.spec.mastersSchedulable) return;
    for (const node of nodes.filter(({ metadata }) => "node-role.kubernetes.io/master" in metadata.labels)) {
      const taints = node.spec.taints?.filter(({ key }) => !key.startsWith("node-role."));
      const labels = { "node-role.kubernetes.io/worker": "" };
      await api.ensure(`${NODES}/${node.metadata.name}`, node, { metadata: { labels }, spec: { taints } });
    }
  }

  async function reconcile() {
    const [pools, nodes] = await Promise.all([api.list(POOLS), api.list(NODES)]);
    await openMasters(nodes);
    await syncKubeletConfigs(pools);
    const machineConfigs = await api.list(MACHINE_CONFIGS);
    const rank = ({ metadata }) => ({ master: 0, worker: 2 })[metadata.name] ?? 1;
    const poolOf = (node) =>
      pools.toSorted((a, b) => rank(a) - rank(b)).find(({ spec }) => labelsMatch(spec.nodeSelector, node));
    for (const pool of pools) {
      const own = nodes.filter((node) => poolOf(node) === pool);
      await roll(settings.renders ? await render(pool, machineConfigs) : pool, own);
    }
  }

  /** The kubelet's settings in the render that this node has. */
  async function settingsOn(node) {
    const rendered = await api.get(
      `${MACHINE_CONFIGS}/${(await api.get(`${NODES}/${node}`)).metadata.annotations[CURRENT]}`,
    );
    const { source } = filesOf(rendered).find(({ path }) => path === KUBELET_FILE).contents;
    return JSON.parse(decodeURIComponent(source.slice("data:,".length)));
  }

  return { settings, addPool, setRelease, settingsOn, reconcile };
}

export const kubeletConfig = (name, pool, settings) => ({
  apiVersion,
  kind: "KubeletConfig",
  metadata: { name },
  spec: { machineConfigPoolSelector: { matchLabels: poolLabel(pool) }, kubeletConfig: settings },
});
