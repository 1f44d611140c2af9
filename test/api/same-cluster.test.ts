import { expect, onTestFinished, test } from "vitest";
import { makeCertificate } from "../support/certificates.ts";
import { startSshd } from "../support/sshd.ts";
import { workspace } from "../support/workspace.ts";

test("reset refuses a worker of another cluster, unless that is all that it is limited to", async () => {
  const [cp, stranger, damaged] = await Promise.all([startSshd(), startSshd(), startSshd()]);
  for (const sshd of [cp, stranger, damaged]) onTestFinished(() => sshd.stop());
  const space = workspace({
    "inventory.yaml": JSON.stringify({
      control_plane: { hosts: { cp: cp.hostVars } },
      workers: { hosts: { stranger: stranger.hostVars, damaged: damaged.hostVars } },
    }),
  });
  const [ours, theirs] = await Promise.all(["ours", "theirs"].map((name) => makeCertificate(space.folder, name)));
  const give = (sshd, reader) => sshd.exec(`mkdir -p /etc/kubernetes/pki; ${reader} >/etc/kubernetes/pki/ca.crt`);
  await Promise.all([
    give(cp, `cat '${ours.cert}'`),
    give(stranger, `cat '${theirs.cert}'`),
    give(damaged, `sed 2d '${ours.cert}'`),
  ]);

  // Only planned: these hosts share the machine's processes.
  const plan = async (...more) =>
    (await space.keelhaul(["plan", "reset", "-i", "inventory.yaml", "--set", "confirm=kubernetes", ...more])).output;
  expect((await plan()).replace(/\s+/g, " ")).toContain("authority on stranger is another cluster's than that on cp");
  for (const limit of ["stranger", "!stranger"]) expect(await plan("--limit", limit)).not.toContain("another cluster");
});
