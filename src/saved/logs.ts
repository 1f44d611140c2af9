import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { ContainerLog } from "../diagnosis/index.ts";
import { reading } from "../source/text.ts";

/** A diagnosis reads only the end of a log. */
const KEPT_BYTES = 64 * 1024;

const START = /^==== START logs for (?:container (\S+) of pod )?([^/\s]+)\/(\S+) ====\r?$/gm;
const MUST_GATHER_LOG = /(?:^|\/)namespaces\/([^/]+)\/pods\/([^/]+)\/([^/]+)\/[^/]+\/logs\/(current|previous)\.log$/;

/** Splits what `kubectl cluster-info dump` wrote into its logs and the rest. Logs may hold any bytes. */
export function splitDump(bytes: Buffer): { rest: Buffer; logs: ContainerLog[] } {
  const text = bytes.toString("latin1");
  const logs: ContainerLog[] = [];
  const rest: Buffer[] = [];
  let from = 0;
  for (const { 0: marker, 1: container = "", 2: namespace = "", 3: pod = "", index } of text.matchAll(START)) {
    if (index < from) continue;
    const closing = marker.trimEnd().replace("START", "END");
    const start = index + marker.length;
    const found = text.indexOf(closing, start);
    const end = found === -1 ? text.length : found;
    logs.push({
      namespace,
      pod,
      container,
      previous: false,
      text: bytes.toString("utf8", Math.max(start, end - KEPT_BYTES), end).trim(),
    });
    rest.push(bytes.subarray(from, index));
    from = text.indexOf("\n", end) + 1 || text.length;
  }
  const trailer = text.lastIndexOf("\nCluster info dumped to ");
  rest.push(bytes.subarray(from, trailer >= from ? trailer + 1 : undefined));
  return { rest: Buffer.concat(rest), logs };
}

function readEnd(file: string): string {
  const descriptor = openSync(file, "r");
  try {
    const buffer = Buffer.alloc(KEPT_BYTES);
    const length = readSync(descriptor, buffer, { position: Math.max(fstatSync(descriptor).size - KEPT_BYTES, 0) });
    return buffer.toString("utf8", 0, length);
  } finally {
    closeSync(descriptor);
  }
}

/** Undefined unless the file is a container's log in a must-gather. Of thousands, only those asked for are read. */
export function mustGatherLog(file: string): ContainerLog | undefined {
  const [, namespace, pod = "", container = "", run] = MUST_GATHER_LOG.exec(file) ?? [];
  if (!namespace) return undefined;
  return {
    namespace,
    pod,
    container,
    previous: run === "previous",
    get text() {
      return reading(file, () => readEnd(file));
    },
  };
}
