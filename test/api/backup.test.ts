import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { makeCertificate } from "../support/certificates.ts";
import { freePort, run, startServer } from "../support/processes.ts";
import { startSshd } from "../support/sshd.ts";
import { etcdDir } from "../support/tools.ts";
import { workspace } from "../support/workspace.ts";

test("a backup of kubespray's files holds both authorities and the encryption key, linked or not, and etcdutl reads it", async () => {
  const [bin, sshd] = await Promise.all([etcdDir(), startSshd()]);
  const space = workspace({
    "inventory.yaml": JSON.stringify({ kube_control_plane: { hosts: { cp: sshd.hostVars } } }),
  });
  const url = `http://127.0.0.1:${await freePort()}`;
  const etcd = startServer(join(bin, "etcd"), [
    `--data-dir=${space.path("data")}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=http://127.0.0.1:${await freePort()}`,
  ]);
  onTestFinished(() => sshd.stop());
  onTestFinished(() => etcd.stop());
  await etcd.ready(() => etcd.log().includes("serving client traffic"));

  const flags = [
    `--etcd-servers=${url}`,
    "--encryption-provider-config=/opt/my keys.yaml",
    "--audit-log-path=/opt/audit",
  ];
  const containers = [
    { name: "kube-apiserver", image: "kube-apiserver:v1.33.4", command: ["kube-apiserver", ...flags] },
  ];
  const manifest = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "kube-apiserver" },
    spec: { containers, hostNetwork: true },
  };
  const { cert } = await makeCertificate(space.folder, "ca");
  await sshd.exec(`mkdir -p /etc/ssl/etcd/ssl /etc/kubernetes; cd /etc/kubernetes; mkdir ssl manifests tmp; ln -s ssl pki
    cp '${cert}' ssl/ca.crt; echo '${JSON.stringify(manifest)}' >manifests/kube-apiserver.yaml
    touch ssl/ca.key ssl/old.db tmp/copy /etc/etcd.env /etc/ssl/etcd/ssl/ca-key.pem "/opt/my keys.yaml" /opt/audit
    mkdir /opt/etcd-keys; touch /opt/etcd-keys/peer.key /opt/sa.key; ln -s /opt/etcd-keys ssl/etcd; ln -s /opt/sa.key ssl/sa.key
    ln -s circle ssl/circle`);

  const { code, output } = await space.keelhaul([
    "run",
    "backup",
    "-i",
    "inventory.yaml",
    "--yes",
    "--set",
    "backup_dir=out",
  ]);
  expect(code, output).toBe(0);
  const folder = join(space.path("out"), ...readdirSync(space.path("out")));
  const names = (await run("tar", ["-tzf", join(folder, "host-cp.tar.gz")])).split("\n");
  expect(names).toEqual(
    expect.arrayContaining([
      "etc/kubernetes/ssl/ca.key",
      "etc/etcd.env",
      "etc/ssl/etcd/ssl/ca-key.pem",
      "opt/my keys.yaml",
      "opt/etcd-keys/peer.key",
      "opt/sa.key",
    ]),
  );
  expect(names).toEqual([...new Set(names)]);
  expect(names.filter((name) => /old\.db|kubernetes\/tmp|audit/.test(name))).toEqual([]);
  await run(join(bin, "etcdutl"), ["snapshot", "restore", join(folder, "etcd.db"), "--data-dir", space.path("again")]);
});
