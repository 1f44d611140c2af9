import { type HostAccess, hostAccess } from "../gate/hosts.ts";
import type { Kube } from "../kube/types.ts";
import { printError } from "../report/print.ts";
import { connect } from "../runtime/connections.ts";
import { loadTarget } from "../runtime/job.ts";
import type { Secrets } from "../secrets.ts";
import { type Flags, optionsOf } from "./flags.ts";

export interface ReadOnlyCluster {
  kube: Kube;
  hosts: HostAccess;
  secrets: Secrets;
}

export async function withCluster<T>(flags: Flags, work: (cluster: ReadOnlyCluster) => Promise<T>): Promise<T> {
  const target = loadTarget(optionsOf(flags));
  const connections = connect(target, { say: (text) => printError(text) });
  const hosts = hostAccess(target.inventory, (host) => connections.hosts.reader(host));
  try {
    return await work({ kube: connections.cluster.reader, hosts, secrets: target.secrets });
  } finally {
    await connections.close(true);
  }
}
