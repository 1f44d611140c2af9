import type { ApplyContext, Undo } from "../action.ts";
import { parseDuration } from "../duration.ts";
import { Refused } from "../errors.ts";
import { CONTAINERS } from "./containers.ts";
import { outputOf } from "./sections.ts";
import type { Component, Layout } from "./types.ts";

type ChangeContext = Pick<ApplyContext, "shell" | "signal" | "key">;

// Times are in tenths of a second.
const FUNCTIONS = `${CONTAINERS}
pids_of() { containers | while read -r pid name id; do case " $1 " in *" $name "*) echo "$pid";; esac; done; }
alive() { for pid in $pids; do [ ! -e "/proc/$pid/ns/net" ] || return 0; done; return 1; }
send() { kill -s "$1" $pids 2>/dev/null || true; left=$2; while alive && [ $((left -= 1)) -ge 0 ]; do sleep 0.1; done; }
end() {
  pids=$(pids_of "$1")
  # Open watches hold an API server for a minute after the first signal. The second ends it at once.
  send TERM "$2"; ! alive || send TERM 100; ! alive || send KILL 100
  ! alive || { echo "$1 does not end" >&2; return 1; }
}
stop_all() {
  end "$CLIENTS" 100
  end "$API" "$API_GRACE"
  end "$ETCD" 200
  [ -z "$ETCD_UNIT" ] || systemctl stop "$ETCD_UNIT"
}
start_unit() { systemctl reset-failed "$1" 2>/dev/null || true; systemctl "$2" --no-block "$1"; }
start_all() {
  [ -z "$ETCD_UNIT" ] || start_unit "$ETCD_UNIT" start
  [ -z "$KUBELET" ] || start_unit "$KUBELET" start
}`;

// Back-off lives in the kubelet's memory, so a new kubelet starts every stopped container at once.
const RESTART = `${FUNCTIONS}
trap start_all EXIT
trap 'exit 143' TERM
[ -z "$HOLD" ] || systemctl stop "$KUBELET"
stop_all
[ -z "$HOLD" ] || exit 0
left=15
for name in $CLIENTS $API $ETCD; do
  until [ -n "$(pids_of "$name")" ]; do
    [ $((left -= 1)) -ge 0 ] || { systemctl stop "$KUBELET"; exit 0; }
    sleep 0.2
  done
done`;

/** How long requests in flight get, after any delay that the API server is told to keep for load balancers. */
function graceOf(flags: Component["flags"] = {}): number {
  const delay = parseDuration(flags["shutdown-delay-duration"] ?? "") ?? 0;
  // With this flag it exits once they have ended. Without, nothing shows that, and they get Kubernetes' own objective.
  return delay + (flags["shutdown-send-retry-after"] === "true" ? 60_000 : 1000);
}

/** etcd's unit alone needs no kubelet, and its host may have none. */
const kubeletFor = (layout: Layout, components: Component[]) =>
  components.length > 0 && components.every(({ unit }) => unit) ? [] : [layout.kubelet_unit];

/** Processes are found by their container's name, so a namesake in another static pod would be ended too. */
function requireDistinct(layout: Layout, components: Component[]): void {
  for (const { name, container } of components) {
    const namesake = Object.values(layout.components).find(
      (each) => each.name !== name && each.container === container,
    );
    if (container && namesake) {
      throw new Refused(`the static pods ${name} and ${namesake.name} both call a container ${container}: rename one`);
    }
  }
}

function environment(layout: Layout, components: Component[]): Record<string, string> {
  requireDistinct(layout, components);
  const api = components.find(({ name }) => name === "kube-apiserver");
  const etcd = components.find(({ name }) => name === "etcd");
  return {
    KUBELET: kubeletFor(layout, components).join(""),
    CLIENTS: components.flatMap((each) => (each === api || each === etcd ? [] : (each.container ?? []))).join(" "),
    API: api?.container ?? "",
    API_GRACE: String(Math.ceil(graceOf(api?.flags) / 100)),
    ETCD: etcd?.container ?? "",
    ETCD_UNIT: etcd?.unit ?? "",
  };
}

/** Record this before `stopComponents`. A reboot starts the same units, since none is disabled. */
export function startKubeletUndo(layout: Layout, components: Component[] = []): Undo {
  const units = [...components.flatMap(({ unit }) => unit ?? []), ...kubeletFor(layout, components)].join(" ");
  const step = { run: "systemctl start --no-block $UNITS", env: { UNITS: units } };
  return { title: `start ${units}`, step, when: "failure" };
}

/**
 * Stops the kubelet, so that nothing comes back, and then the components: the API server's clients, the API server,
 * and etcd last. Other pods run on. Manifests and data may be changed until the kubelet starts. Safe to repeat.
 */
export async function stopComponents(context: ChangeContext, layout: Layout, components: Component[]): Promise<void> {
  const { shell, signal } = context;
  const script = `${FUNCTIONS}\n[ -z "$KUBELET" ] || systemctl stop "$KUBELET"\nstop_all`;
  outputOf(await shell.exec({ script, env: environment(layout, components), signal }), shell, "stop the control plane");
}

/** Whether the kubelet must be stopped from the start: to keep an order, or to end a back-off. */
export function holdsKubelet(components: Component[]): boolean {
  const pods = components.filter(({ runs_as }) => runs_as === "pod");
  return (pods.length > 0 && components.length > 1) || pods.some(({ running }) => !running);
}

/** Stops and starts in one detached command, which ends with everything started whatever happens to this process. */
export async function restartComponents(
  context: ChangeContext,
  layout: Layout,
  components: Component[],
): Promise<void> {
  const { shell, signal, key } = context;
  const env = { ...environment(layout, components), HOLD: holdsKubelet(components) ? "yes" : "" };
  const names = components.map(({ name }) => name).join(", ");
  outputOf(await shell.runOnce(key, { script: RESTART, env, signal }), shell, `restart ${names}`);
}
