import { oneLine } from "../../readiness/fields.ts";
import { onHost } from "../commands.ts";
import { lastLines } from "../scene.ts";
import type { HostFault, HostState } from "./probe.ts";

export function logLines(host: HostState, section: string): string[] {
  return lastLines(host.lines(section).join("\n")).map((line) => `log: ${oneLine(line)}`);
}

export function unitFault(host: HostState, unit: string, cause: string, what: string): HostFault {
  const unmask = host.unit(unit)?.isMasked ? `sudo systemctl unmask ${unit} && ` : "";
  return {
    cause,
    what,
    evidence: [`${unit}.service is ${host.unit(unit)?.state}`, ...logLines(host, `journal ${unit}`)],
    fix: onHost(host.name, `${unmask}sudo systemctl enable --now ${unit}`),
  };
}

/** A host that never joined, such as a load balancer, needs neither a kubelet nor a runtime. */
const isNode = (host: HostState) => host.has("kubelet.conf");

export function runtimeFault(host: HostState): HostFault | undefined {
  const installed = ["containerd", "crio", "docker"].filter((name) => host.unit(name));
  const runtime = installed.find((name) => host.unit(name)?.isEnabled) ?? installed[0];
  if (!isNode(host) || !runtime || installed.some((name) => host.unit(name)?.isActive)) return undefined;
  return unitFault(host, runtime, "runtime-down", `the container runtime, ${runtime}, is not running`);
}

export function kubeletFault(host: HostState): HostFault | undefined {
  if (!isNode(host) || host.unit("kubelet")?.isActive !== false) return undefined;
  const fault = unitFault(host, "kubelet", "kubelet-down", "the kubelet is not running");
  if (!host.lines("journal kubelet").some((line) => /running with swap on/i.test(line))) return fault;
  return {
    ...fault,
    what: "the kubelet refuses to run, because swap is on",
    fix: onHost(host.name, "sudo swapoff -a && sudo systemctl restart kubelet"),
  };
}
