import { until } from "../../support/processes.ts";
import { tryKubectl } from "../clients.ts";
import { ADDRESSES, CONTROL_PLANES } from "../layout.ts";
import { ssh } from "../ssh.ts";

const [HOST] = CONTROL_PLANES;

/** One call to etcd's JSON gateway, with the API server's own client certificate. */
export async function askEtcd(path, request = {}) {
  const script = `flag() { sed -n "s/.*--etcd-$1=//p" /etc/kubernetes/manifests/kube-apiserver.yaml; }
    curl -sS --cacert "$(flag cafile)" --cert "$(flag certfile)" --key "$(flag keyfile)" -d @- https://${ADDRESSES[HOST]}:2379/v3/${path}`;
  return JSON.parse(await ssh(HOST, script, { input: JSON.stringify(request) }));
}

/** Leaves old revisions to free, and raises the alarm as a full member does. Filling two gigabytes would take minutes. */
export async function etcdNospace() {
  const key = btoa("/lab/filler");
  for (let round = 0; round < 4; round++) await askEtcd("kv/put", { key, value: btoa("x".repeat(1_000_000)) });
  await askEtcd("kv/deleterange", { key });
  const { header } = await askEtcd("maintenance/status");
  await askEtcd("maintenance/alarm", { action: "ACTIVATE", memberID: header.member_id, alarm: "NOSPACE" });
  const write = () => tryKubectl("create", "configmap", `write-${Date.now()}`, "-n", "default");
  await until("writes to fail", async () => /space exceeded/.test((await write()).stderr), 30_000, 300);
}
