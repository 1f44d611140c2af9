import { readFileSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { makeCertificate } from "../support/certificates.ts";
import { installPrograms } from "../support/tools.ts";
import { ADDRESSES, CONTROL_PLANES, liveDir } from "./layout.ts";
import { RELEASES } from "./mirror.ts";
import { unpackTo } from "./node-setup.ts";
import { putFiles, ssh } from "./ssh.ts";

export const ETCD_SSL = "/etc/ssl/etcd/ssl";

const UNIT = `[Unit]
Description=etcd
After=network.target
[Service]
Type=notify
User=root
EnvironmentFile=/etc/etcd.env
ExecStart=/usr/local/bin/etcd
NotifyAccess=all
Restart=always
RestartSec=10s
[Install]
WantedBy=multi-user.target
`;

const memberName = (host) => `etcd${CONTROL_PLANES.indexOf(host) + 1}`;
const peerUrl = (host) => `https://${ADDRESSES[host]}:2380`;

const environment = (host) => `# Environment file for etcd
ETCD_DATA_DIR=/var/lib/etcd
ETCD_ADVERTISE_CLIENT_URLS=https://${ADDRESSES[host]}:2379
ETCD_INITIAL_ADVERTISE_PEER_URLS=${peerUrl(host)}
ETCD_INITIAL_CLUSTER_STATE=new
ETCD_LISTEN_CLIENT_URLS=https://${ADDRESSES[host]}:2379,https://127.0.0.1:2379
ETCD_ELECTION_TIMEOUT=5000
ETCD_HEARTBEAT_INTERVAL=250
ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd
ETCD_LISTEN_PEER_URLS=${peerUrl(host)}
ETCD_NAME=${memberName(host)}
ETCD_INITIAL_CLUSTER=${CONTROL_PLANES.map((member) => `${memberName(member)}=${peerUrl(member)}`).join(",")}

# TLS settings
ETCD_TRUSTED_CA_FILE=${ETCD_SSL}/ca.pem
ETCD_CERT_FILE=${ETCD_SSL}/member-${host}.pem
ETCD_KEY_FILE=${ETCD_SSL}/member-${host}-key.pem
ETCD_CLIENT_CERT_AUTH=true
ETCD_PEER_TRUSTED_CA_FILE=${ETCD_SSL}/ca.pem
ETCD_PEER_CERT_FILE=${ETCD_SSL}/member-${host}.pem
ETCD_PEER_KEY_FILE=${ETCD_SSL}/member-${host}-key.pem
ETCD_PEER_CLIENT_CERT_AUTH=True

# CLI settings
ETCDCTL_ENDPOINTS=https://127.0.0.1:2379
ETCDCTL_CACERT=${ETCD_SSL}/ca.pem
ETCDCTL_KEY=${ETCD_SSL}/admin-${host}-key.pem
ETCDCTL_CERT=${ETCD_SSL}/admin-${host}.pem
`;

async function certificateFiles() {
  await installPrograms({ openssl: "openssl" });
  const dir = await mkdtemp(join(liveDir, "etcd-ssl-"));
  const names = [
    "DNS:localhost",
    "IP:127.0.0.1",
    ...CONTROL_PLANES.flatMap((host) => [`DNS:${host}`, `IP:${ADDRESSES[host]}`]),
  ];
  const files = {};
  async function add(name, options) {
    const { cert, key } = await makeCertificate(dir, name, options);
    files[`${ETCD_SSL}/${name}.pem`] = readFileSync(cert, "utf8");
    files[`${ETCD_SSL}/${name}-key.pem`] = readFileSync(key, "utf8");
  }
  await add("ca", { subject: "/CN=etcd-ca" });
  for (const host of CONTROL_PLANES) {
    for (const role of ["member", "admin", "node"]) await add(`${role}-${host}`, { signer: "ca", names });
  }
  return files;
}

/** etcd as a systemd unit on each control plane, with kubespray's file names. */
export async function installEtcdUnits() {
  const certificates = await certificateFiles();
  await Promise.all(
    CONTROL_PLANES.map(async (host) => {
      await putFiles(host, {
        ...certificates,
        "/etc/etcd.env": environment(host),
        "/etc/systemd/system/etcd.service": UNIT,
      });
      await ssh(
        host,
        `chmod -R go= ${ETCD_SSL}
        ${unpackTo(RELEASES.etcd, "/usr/local/bin", "--strip-components=1")}
        systemctl enable -q --now etcd
        sed -i s/_STATE=new/_STATE=existing/ /etc/etcd.env`,
      );
    }),
  );
}
