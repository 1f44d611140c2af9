import type { KubeObject } from "../kube/object.ts";
import { controllerOf, specOf } from "../readiness/fields.ts";
import { isMirror, type PodSpec } from "../readiness/pods.ts";
import { command, kubectl } from "./commands.ts";
import { workloadOf } from "./owners.ts";
import type { Scene } from "./scene.ts";

const MANIFEST_FOLDERS = ["/etc/kubernetes/manifests", "/etc/origin/node/pods"];
/** OpenShift 4 writes these static pods from a resource of the same name. */
const OPERATED = /^openshift-(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)$/;

function editStaticPod(pod: KubeObject): string {
  const operated = OPERATED.exec(pod.metadata.namespace ?? "")?.[1];
  if (operated) return command("oc", "edit", `${operated.replaceAll("-", "")}.operator.openshift.io/cluster`);
  const { nodeName = "NODE" } = specOf<PodSpec>(pod);
  const name = pod.metadata.name.slice(0, -`-${nodeName}`.length);
  const search = command("sudo", "grep", "-rlsxF", `  name: ${name}`, ...MANIFEST_FOLDERS);
  // An editor that works on the file itself leaves copies beside it, which the kubelet would run.
  return command("ssh", "-t", "--", nodeName, `sudoedit $(${search})`);
}

/** The workload whose template a command can change; a Job's is fixed, as is most of a pod. */
export function editableWorkloadOf(pod: KubeObject, scene: Scene): KubeObject | undefined {
  const workload = workloadOf(pod, scene);
  return workload === pod || workload.kind === "Job" ? undefined : workload;
}

/** The command that changes this pod's spec where it is kept. */
export function editPod(pod: KubeObject, scene: Scene): string {
  if (isMirror(pod)) return editStaticPod(pod);
  const workload = editableWorkloadOf(pod, scene);
  if (workload) return kubectl("edit", workload);
  const isMadeAnew = (controllerOf(pod)?.kind ?? "Job") === "Job";
  const verb = isMadeAnew ? ["replace", "--force"] : ["apply"];
  return command("kubectl", "-n", pod.metadata.namespace ?? "default", ...verb, "-f", "CORRECTED-MANIFEST.yaml");
}
