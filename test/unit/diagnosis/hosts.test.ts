import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { diagnose, HOST_PROBE } from "../../../src/diagnosis/index.ts";
import { makeCertificate } from "../../support/certificates.ts";
import { cluster, node } from "../../support/objects.ts";

const dir = mkdtempSync(join(tmpdir(), "keelhaul-probe-"));
let [cert, key] = ["", ""];
beforeAll(async () => {
  await makeCertificate(dir, "ca");
  const files = await makeCertificate(dir, "leaf", { signer: "ca" });
  [cert, key] = [files.cert, files.key].map((file) => readFileSync(file, "utf8"));
});
afterAll(() => rmSync(dir, { recursive: true }));

const base64 = (text) => Buffer.from(text).toString("base64");
const YEAR = 365 * 86_400;

/** Runs the real script in a folder that stands for a control-plane host, with shell functions for its system tools. */
function probe({
  down = "",
  journal = "",
  full = false,
  years = 0,
  running = ["etcd", "kube-apiserver"],
  health = "",
  log = "",
  blank = false,
} = {}) {
  const root = mkdtempSync(join(dir, "host-"));
  const files = {
    "etc/kubernetes/kubelet.conf": "    client-certificate: /var/lib/kubelet/pki/kubelet-client-current.pem\n",
    "etc/kubernetes/admin.conf": `    client-certificate-data: ${base64(cert)}\n    client-key-data: ${base64(key)}\n`,
    "etc/kubernetes/pki/apiserver.crt": cert,
    "etc/kubernetes/pki/apiserver.key": key,
    "var/lib/kubelet/pki/kubelet-client-current.pem": cert + key,
    "etc/kubernetes/manifests/etcd.yaml": "    - --listen-metrics-urls=http://127.0.0.1:2381\n",
    "etc/kubernetes/manifests/kube-apiserver.yaml": "",
    "var/log/pods/kube-system_etcd-cp_1/etcd/0.log": log.replace(/^(?=.)/gm, "2026-03-01T12:00:00Z stderr F "),
    ...Object.fromEntries(running.map((name, index) => [`proc/${index}/comm`, `${name}\n`])),
  };
  for (const [file, text] of Object.entries(blank ? {} : files)) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), text);
  }
  const tools = `
    systemctl() {
      case "$*" in
        *crio*|*docker*|*etcd*) [ "$1" = show ] && echo LoadState=not-found ;;
        *" $DOWN.service") [ "$1" = show ] && printf 'LoadState=loaded\\nActiveState=failed\\nSubState=failed\\n' ;;
        *) [ "$1" != show ] || printf 'LoadState=loaded\\nActiveState=active\\n' ;;
      esac
    }
    journalctl() { echo "$JOURNAL"; }
    curl() { printf %s "$HEALTH"; }
    date() { echo "$CLOCK"; }
    uname() { echo CP-1; }
    df() { echo Filesystem; echo "/dev/sda1 9000000 1 ${full ? "0 100" : "8000000 9"}% /"; }
  `;
  const env = {
    PATH: process.env.PATH,
    DOWN: down,
    JOURNAL: journal,
    HEALTH: health,
    CLOCK: String(Math.round(Date.now() / 1000 + 60 + years * YEAR)),
  };
  const script = HOST_PROBE.replace(/(?<=[ ="])\/(?=etc\/|var\/|proc\/)/g, `${root}/`);
  return { output: execFileSync("sh", ["-ec", tools + script], { env, encoding: "utf8" }) };
}

const findingsOn = (hosts, apiError = "connection refused") => diagnose({ objects: cluster(), hosts, apiError });

test("the probe prints certificates and never a key, and a healthy host has no fault", () => {
  const healthy = probe({ health: '{"health":"true"}' });
  expect(healthy.output).toContain(cert.split("\n")[1]);
  for (const secret of ["PRIVATE KEY", key.split("\n")[1], base64(key)]) expect(healthy.output).not.toContain(secret);
  expect(findingsOn({ "cp-1": healthy }, "")).toEqual([]);
  expect(findingsOn({ "cp-1": healthy })).toMatchObject([
    { cause: "api-unreachable", evidence: [expect.stringContaining("load balancer")] },
  ]);
});

test.each([
  ["kubelet-down", { down: "kubelet", journal: "failed to load config" }, "log: failed to load config"],
  ["kubelet-down", { down: "kubelet", journal: "running with swap on is not supported" }, "swapoff -a"],
  ["runtime-down", { down: "containerd", running: [] }, "enable --now containerd"],
  ["disk-full", { full: true, down: "kubelet" }, "out of space"],
  ["certificate-expired", { years: 11, down: "kubelet" }, "kubelet-client-current.pem expired at"],
  ["clock-behind", { years: -1 }, "not valid yet"],
  ["etcd-down", { running: [], log: "wal: crc mismatch\n" }, "its data is damaged"],
  ["etcd-no-space", { health: '{"health":"false","reason":"ALARM NOSPACE"}' }, "space quota"],
  ["etcd-corrupt", { health: '{"health":"false","reason":"ALARM CORRUPT"}' }, "keelhaul run restore"],
  ["etcd-no-quorum", { health: '{"health":"false","reason":"RAFT NO LEADER"}', running: ["etcd"] }, "no leader"],
  ["api-server-down", { running: ["etcd"] }, "kube-apiserver is not running"],
])("%s (%#) is the one finding", (cause, state, words) => {
  const findings = findingsOn({ "cp-1": probe(state) });
  expect(findings.map((finding) => finding.cause)).toEqual([cause]);
  expect(findings[0].chain[0]).toBe("the API does not answer: connection refused");
  expect(JSON.stringify(findings)).toContain(words);
  expect(findings[0].fix).toMatch(/^(ssh|keelhaul) /);
});

test("members that are down are the cause of the lost quorum, and share a finding", () => {
  const stopped = probe({ down: "containerd", running: [] });
  const findings = findingsOn({
    "cp-1": probe({ health: '{"health":"false"}', running: ["etcd"] }),
    "cp-2": stopped,
    "cp-3": stopped,
    "w-1": { error: "timed out" },
  });
  expect(findings.map(({ summary }) => summary)).toEqual([
    "On cp-2, cp-3, the container runtime, containerd, is not running.",
    "On w-1, SSH gets no answer, or is refused.",
  ]);
  expect(findings[0].fix).toMatch(/^ssh -- cp-2 .*; ssh -- cp-3 /);
});

test("hosts with nothing on them have no cluster yet, unless one of them has", () => {
  const blank = probe({ blank: true });
  expect(findingsOn({ a: blank, b: blank })).toMatchObject([{ cause: "no-cluster", fix: "keelhaul run install" }]);
  expect(findingsOn({ a: blank, b: probe() })).toMatchObject([{ cause: "api-unreachable" }]);
});

test("a masked unit is unmasked first", () => {
  const output = probe({ down: "kubelet" }).output.replace(
    "loaded\n|ActiveState=failed",
    "masked\n|ActiveState=failed",
  );
  expect(findingsOn({ "cp-1": { output } })[0].fix).toContain("unmask kubelet && sudo systemctl enable --now kubelet");
});

test("a certificate that cannot be read is named", () => {
  const output = probe().output.replace(cert.split("\n")[1], "damaged");
  expect(findingsOn({ "cp-1": { output } })).toMatchObject([
    { cause: "certificate-damaged", evidence: [expect.stringContaining("apiserver.crt")] },
  ]);
});

test("a host's fault explains its node", () => {
  const findings = diagnose({
    objects: cluster(node("cp-1", { silentFor: 100 })),
    hosts: { first: probe({ down: "kubelet" }) },
  });
  expect(findings).toMatchObject([
    { cause: "kubelet-down", chain: [expect.stringMatching(/^Node cp-1/), "on first, the kubelet is not running"] },
  ]);
});
