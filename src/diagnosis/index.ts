import type { Finding } from "../errors.ts";
import type { KubeObject } from "../kube/object.ts";
import type { Query } from "../readiness/index.ts";
import type { Evidence, LogRequest } from "./evidence.ts";

export type { ContainerLog, Evidence, HostProbe, LogRequest } from "./evidence.ts";

export const DIAGNOSIS_KINDS: Query[] = [];
export const HOST_PROBE: string = "";

export function diagnose(_evidence: Evidence, _options: { about?: KubeObject[] } = {}): Finding[] {
  throw new Error("the diagnosis is not written yet");
}

export function wantedLogs(_evidence: Evidence, _options: { about?: KubeObject[] } = {}): LogRequest[] {
  throw new Error("the diagnosis is not written yet");
}
