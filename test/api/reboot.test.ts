import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { expiredCopy, makeCertificate } from "../support/certificates.ts";
import { until } from "../support/processes.ts";
import { startSshd } from "../support/sshd.ts";
import { workspace } from "../support/workspace.ts";

// The host's boot id is a file in its own mount namespace, and its "reboot" only leaves a mark.
let sshd;
const setBootId = (id) => writeFileSync(sshd.path("/run/boot-id"), `${id}\n`);
const asked = () => (existsSync(sshd.path("/run/asked")) ? readFileSync(sshd.path("/run/asked"), "utf8") : "");
const lastEvent = ({ stdout }) => JSON.parse(stdout.trim().split("\n").at(-1));

beforeAll(async () => {
  sshd = await startSshd();
  await sshd.exec("touch /run/boot-id; mount --bind /run/boot-id /proc/sys/kernel/random/boot_id");
});
afterAll(() => sshd.stop());
beforeEach(() => {
  setBootId(randomUUID());
  rmSync(sshd.path("/run/asked"), { force: true });
});

function flow(step = { reboot: {}, command: "echo asked >>/run/asked" }) {
  const space = workspace({
    "inventory.yaml": JSON.stringify({ workers: { hosts: { w: sshd.hostVars } } }),
    "flow.yaml": JSON.stringify({
      steps: [{ id: "it", hosts: "w", ...step }],
      outputs: { it: "${{ steps.it.outputs }}" },
    }),
  });
  const start = (...words) => space.start([...words, "-i", "inventory.yaml", "-o", "json", "--yes"]);
  return { run: () => start("run", "flow.yaml"), resume: () => start("resume") };
}

test("S6: sshd still answering, an unreadable boot id and a lost connection are no reboot", async () => {
  const { ended, seen, child } = flow().run();
  await until("the old boot id to be seen", () => seen.stdout.includes("old boot id"));
  setBootId("");
  await until("the failed read", () => seen.stdout.includes("cannot be read"));
  await sshd.kill();
  const id = randomUUID();
  setBootId(id);
  expect(child.exitCode).toBeNull();
  await sshd.start();
  expect(lastEvent(await ended).outputs.it.boot_id).toBe(id);
});

test("a resume waits for the reboot that was asked for, and asks for no other", async () => {
  const { run: start, resume } = flow();
  const first = start();
  await until("the reboot to be asked for", asked);
  first.child.kill("SIGKILL");
  await first.ended;
  const second = resume();
  await until("the old boot id to be seen", () => second.seen.stdout.includes("old boot id"));
  setBootId(randomUUID());
  expect((await second.ended).code).toBe(0);
  expect(asked()).toBe("asked\n");
});

test("a reboot command that fails is reported at once", async () => {
  const result = await flow({ reboot: {}, command: "echo inhibited >&2; exit 1" }).run().ended;
  expect(lastEvent(result).failures[0].message).toContain("inhibited");
});

test("C2: the kubelet's certificate is read apart from kubeadm's, and no key leaves the host", async () => {
  const pki = sshd.path("/etc/kubernetes/pki");
  mkdirSync(pki, { recursive: true });
  const ca = await makeCertificate(pki, "ca");
  const leaf = await makeCertificate(pki, "apiserver", { signer: "ca" });
  const expired = expiredCopy(readFileSync(leaf.cert), readFileSync(ca.key));
  writeFileSync(sshd.path("/var/kubelet.pem"), expired + readFileSync(leaf.key, "utf8"));
  writeFileSync(
    sshd.path("/etc/kubernetes/kubelet.conf"),
    "users:\n- user:\n    client-certificate: /var/kubelet.pem\n",
  );
  writeFileSync(
    sshd.path("/etc/kubernetes/admin.conf"),
    `users:\n- user:\n    client-certificate-data: ${readFileSync(leaf.cert, "base64")}\n`,
  );
  const result = await flow({ certificates: {} }).run().ended;
  const { certificates } = lastEvent(result).outputs.it;
  expect(certificates.map(({ role, expired: is }) => `${role} ${is}`).sort()).toEqual([
    "ca false",
    "kubeadm false",
    "kubeadm false",
    "kubelet true",
  ]);
  expect(result.output).not.toContain("PRIVATE KEY");
});
