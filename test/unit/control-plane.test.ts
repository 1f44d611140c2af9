import { createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { verified } from "../../src/control-plane/etcd/snapshot.ts";
import { quorumOf, whyNotReady, whyNotRemove, whyNotStop } from "../../src/control-plane/etcd/status.ts";
import { parseLayout, selectComponents } from "../../src/control-plane/layout.ts";
import { isHolderGone, isSteady } from "../../src/control-plane/leader.ts";

const probe = (sections: Record<string, string>) =>
  Object.entries(sections)
    .map(([head, text]) => `\n@@keelhaul ${head.includes(" ") ? head : `${head} `}\n${text}`)
    .join("");
const pod = (name, container, hostNetwork = true) =>
  stringify({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name },
    spec: { hostNetwork, containers: [{ name, ...container }] },
  });
const MANIFESTS = "/etc/kubernetes/manifests";
const api = (flags = []) =>
  pod("kube-apiserver", {
    image: "registry.test:5000/kube-apiserver:v1.34.3",
    command: [
      "kube-apiserver",
      "--etcd-servers=https://127.0.0.1:2379",
      "--etcd-cafile=/ca",
      "--etcd-certfile=/crt",
      "--etcd-keyfile",
      "/key",
      ...flags,
    ],
    ports: [{ name: "probe-port", containerPort: 7443 }],
    readinessProbe: { httpGet: { host: "2001:db8::1", port: "probe-port", path: "/readyz", scheme: "HTTPS" } },
  });

describe("layout", () => {
  test("kubeadm's, with a named probe port and a stray copy", () => {
    const etcd = (tag) =>
      pod("etcd", {
        image: `etcd:${tag}`,
        command: ["etcd", "--name=a", "--data-dir=/data", "--advertise-client-urls=https://192.0.2.1:2379"],
      });
    const layout = parseLayout(
      probe({
        [`folder ${MANIFESTS}`]: "",
        [`manifest ${MANIFESTS}/etcd.yaml`]: etcd("3.6.5-0"),
        [`manifest ${MANIFESTS}/etcd.yaml.bak`]: etcd("3.5.1-0"),
        [`manifest ${MANIFESTS}/kube-apiserver.yaml`]: api(),
        containers: "7 etcd abc/1\n",
      }),
    );
    expect(layout).toMatchObject({
      kind: "kubeadm",
      api_port: 7443,
      etcd: { runs_as: "pod", name: "a", data_dir: "/data", key: "/key" },
    });
    expect(layout.components.etcd).toMatchObject({ version: "3.6.5", running: true, instance: "abc/1" });
    expect(layout.components["kube-apiserver"]).toMatchObject({
      version: "1.34.3",
      running: false,
      health_url: "https://[2001:db8::1]:7443/readyz",
    });
  });

  test("the probe of a pod off the host's network is not asked on the host", () => {
    const own = pod("own", { readinessProbe: { httpGet: { port: 80 } } }, false);
    const { components } = parseLayout(probe({ [`folder ${MANIFESTS}`]: "", [`manifest ${MANIFESTS}/own.yaml`]: own }));
    expect(components.own).toMatchObject({ name: "own", health_url: undefined });
  });

  test("kubespray's, with etcd as a unit that is stopped and disabled", () => {
    const layout = parseLayout(
      probe({
        [`folder ${MANIFESTS}`]: "",
        [`manifest ${MANIFESTS}/kube-apiserver.yaml`]: api(["--client-ca-file=/etc/kubernetes/ssl/ca.crt"]),
        "etcd-environment /etc/etcd.env":
          'ETCD_NAME="etcd1"\n#ETCD_NAME=old\nETCDCTL_CERT=/admin.pem\nETCDCTL_KEY=/admin-key.pem\n',
        "kubelet-server": "    server: https://localhost:6443\n",
        units: "MainPID=0\nId=etcd.service\nLoadState=loaded\nUnitFileState=disabled\n",
      }),
    );
    expect(layout).toMatchObject({ kind: "kubespray", local_api: true, pki_dir: "/etc/kubernetes/ssl" });
    expect(layout.etcd).toMatchObject({ runs_as: "systemd", name: "etcd1", cert: "/admin.pem" });
  });

  test("OpenShift 3's, whose scheduler is in the controllers' pod", () => {
    const layout = parseLayout(
      probe({
        "folder /etc/origin/node/pods": "",
        "manifest /etc/origin/node/pods/controller.yaml": pod("master-controllers", {
          name: "controllers",
          livenessProbe: { httpGet: { scheme: "HTTPS", port: 8444, path: "healthz" } },
        }),
        "manifest /etc/origin/node/pods/etcd.yaml": pod("master-etcd", { name: "etcd" }),
        "etcd-environment /etc/etcd/etcd.conf":
          "ETCD_LISTEN_CLIENT_URLS=https://0.0.0.0:2379\nETCD_PEER_CERT_FILE=/peer.crt\nETCD_PEER_KEY_FILE=/peer.key\n",
        units: "Id=kubelet.service\nLoadState=not-found\n\nId=origin-node.service\nLoadState=loaded\n",
      }),
    );
    expect(layout).toMatchObject({
      kind: "openshift3",
      kubelet_unit: "origin-node",
      etcd: { cert: "/peer.crt", endpoints: ["https://127.0.0.1:2379"] },
    });
    expect(selectComponents(layout, ["kube-scheduler", "master-controllers"], "m")).toMatchObject([
      { container: "controllers", health_url: "https://127.0.0.1:8444/healthz" },
    ]);
  });

  test("a leftover etcd package makes a blank host no member", () => {
    const units = "MainPID=0\nId=etcd.service\nLoadState=loaded\nUnitFileState=disabled\n";
    expect(parseLayout(probe({ [`folder ${MANIFESTS}`]: "", units }))).toMatchObject({
      kind: "none",
      etcd: { runs_as: "none" },
    });
  });

  test("a broken manifest is named, and `all` does not pass over it", () => {
    const layout = parseLayout(
      probe({ [`manifest ${MANIFESTS}/kube-apiserver.yaml`]: api(), [`manifest ${MANIFESTS}/etcd.yaml`]: "a: [" }),
    );
    for (const names of ["all", "etcd"]) expect(() => selectComponents(layout, names, "cp")).toThrow(/etcd\.yaml:\d/);
  });
});

describe("etcd's quorum", () => {
  /** A letter a member: Up, Down, Learner. */
  function statusOf(letters) {
    const members = [...letters].map((state, index) => ({
      id: `${index}`,
      name: "ABCDEFG"[index],
      learner: state === "L",
      healthy: state !== "D",
      reachable: state !== "D",
      error: "refused",
    }));
    const [voters, healthy_voters] = [letters.replaceAll("L", "").length, letters.replace(/[LD]/g, "").length];
    return { members, voters, healthy_voters, has_quorum: healthy_voters >= quorumOf(voters), alarms: [] };
  }
  const stop = (letters, index = 0) => whyNotStop(statusOf(letters), statusOf(letters).members[index]);

  test("E3: with C down, A may not stop, and C may", () => {
    expect(stop("UUD")).toContain("C is down");
    expect([stop("UUD", 2), stop("UUU"), stop("UUUUD")]).toEqual([undefined, undefined, undefined]);
  });

  test("E2: learners do not count", () => {
    expect(stop("UUDL")).toContain("C is down");
    expect(whyNotReady(statusOf("UDL"), "quorum")).toContain("no quorum");
  });

  test("whatever may stop or be removed leaves a quorum", () => {
    const clusters = fc.stringMatching(/^[UDL]{0,6}$/).map((rest) => `U${rest}`);
    const property = fc.property(clusters, fc.nat(), (letters, pick) => {
      const index = pick % letters.length;
      const status = statusOf(letters);
      const after = (letter) => statusOf(letters.slice(0, index) + letter + letters.slice(index + 1)).has_quorum;
      if (!stop(letters, index) && letters[index] !== "L") expect(after("D")).toBe(true);
      if (!whyNotRemove(status, status.members[index])) expect(after("")).toBe(true);
    });
    fc.assert(property, { seed: 3, numRuns: 500 });
  });
});

test("a snapshot passes however it is cut up, and never when damaged or cut short", async () => {
  const read = (...chunks) => buffer(verified(chunks));
  const property = fc.asyncProperty(fc.uint8Array({ minLength: 1, maxLength: 100 }), fc.nat(), async (data, pick) => {
    const whole = Buffer.concat([data, createHash("sha256").update(data).digest()]);
    const at = pick % whole.length;
    expect(await read(whole.subarray(0, at), whole.subarray(at))).toEqual(whole);
    await expect(read(whole.subarray(0, at))).rejects.toThrow("hash");
    await expect(read(whole.map((byte, index) => (index === at ? byte ^ 1 : byte)))).rejects.toThrow("hash");
  });
  await fc.assert(property, { seed: 5, numRuns: 50 });
});

describe("a leader's lease", () => {
  const at = (seconds) => new Date(seconds * 1000).toISOString();
  const lease = (acquired, renewed) => ({
    metadata: { name: "kube-scheduler" },
    spec: { holderIdentity: "cp-1_x", leaseDurationSeconds: 15, acquireTime: at(acquired), renewTime: at(renewed) },
  });
  const holder = (state) => [
    { metadata: {}, spec: { nodeName: "cp-1" }, status: { containerStatuses: [{ name: "kube-scheduler", state }] } },
  ];

  test("is steady only when renewed now, by one that has led for a while", () => {
    expect([lease(0, 99), lease(97, 99), lease(0, 90)].map((one) => isSteady(one, 100_000))).toEqual([
      true,
      false,
      false,
    ]);
  });

  test("is freed only when it has run out and its holder has ended", () => {
    const gone = (renewed, pods) => isHolderGone(lease(0, renewed), pods, 100_000);
    expect([gone(50, holder({ waiting: {} })), gone(50, holder({ running: { startedAt: at(60) } }))]).toEqual([
      true,
      true,
    ]);
    expect([
      gone(95, holder({ waiting: {} })),
      gone(50, holder({ running: { startedAt: at(0) } })),
      gone(50, []),
    ]).toEqual([false, false, false]);
  });
});
