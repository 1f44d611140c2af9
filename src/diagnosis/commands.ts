import { quote } from "../host/shell.ts";
import type { KubeObject } from "../kube/object.ts";

/** A command line that is safe to paste, whatever its words hold. */
export function command(...words: string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : quote(word))).join(" ");
}

/** `kubectl -n NAMESPACE VERB KIND/NAME REST…`; `oc` for OpenShift's own kinds. */
export function kubectl(verb: string, { apiVersion, kind, metadata }: KubeObject, ...rest: string[]): string {
  const tool = apiVersion.includes("openshift.io/") ? "oc" : "kubectl";
  const scope = metadata.namespace ? ["-n", metadata.namespace] : [];
  return command(tool, ...scope, ...verb.split(" "), `${kind.toLowerCase()}/${metadata.name}`, ...rest);
}

export function patch(object: KubeObject, change: unknown): string {
  return kubectl("patch", object, "--type=merge", "-p", JSON.stringify(change));
}

export function onHost(host: string, script: string): string {
  return command("ssh", "--", host, script);
}

const MOST_COMMANDS = 5;

/** One line for the fixes of several hosts. Past a few, the next diagnosis gives the rest. */
export function inTurn(commands: string[]): string {
  return [...new Set(commands)].slice(0, MOST_COMMANDS).join("; ");
}
