import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { load, plan } from "../../src/index.ts";
import { clusterFaults, hostFaults } from "../../src/install/faults.ts";
import { assignRoles } from "../../src/install/roles.ts";
import { needsOfInstall } from "../../src/runtime/needs.ts";
import { projectRoot } from "../support/tools.ts";

const inventory = join(projectRoot, "inventory.example.yaml");
const wanted = { endpoint: "api.example.test:6443", referenceNetwork: true, subnets: ["10.244.0.0/16"], ignore: [] };

/** Hosts named c1, w2 and so on, each with a stage or with fields of its own. */
const surveys = (hosts): any[] =>
  Object.entries<any>(hosts).map(([name, own], index) => {
    const address = `192.0.2.${index + 1}`;
    const fields = typeof own === "string" ? { stage: own } : own;
    const controlPlane = name.startsWith("c");
    const hasCa = !["blank", undefined].includes(fields.stage);
    return {
      name,
      node: name,
      controlPlane,
      address,
      stage: "blank",
      facts: { arch: "amd64", cpus: 2, memory_mb: 4000, ips: [address], machine_id: name },
      foundingWith: ["staged", "founding"].includes(fields.stage) ? "all" : "",
      ca: hasCa ? "a" : "",
      hasCaKey: hasCa && controlPlane,
      runsApiServer: controlPlane && hasCa,
      clock: { offset: 0, error: 0.1 },
      isRoot: true,
      missingTools: [],
      listening: [],
      swapFitsInMemory: true,
      subnet: `${address}/24`,
      otherCniConfigs: [],
      ...fields,
    };
  });

const rolesOf = (hosts, chosen = (_survey) => true) => [...assignRoles(surveys(hosts), chosen).of.values()].join(" ");

function faultsOf(hosts, more = {}) {
  const list = surveys(hosts);
  const given: [any, any, any] = [list, assignRoles(list, () => true), { ...wanted, ...more }];
  return [...hostFaults(...given), ...clusterFaults(...given)];
}

describe("who founds and who joins", () => {
  test.each([
    ["all are blank", { c1: "blank", c2: "blank", w1: "blank" }, "found found join"],
    ["I4: a blank one is listed before a member", { c1: "blank", c2: "member" }, "join member"],
    ["none has started", { c1: "staged", c2: "blank" }, "found found"],
    ["one has started", { c1: "staged", c2: "founding", c3: "blank" }, "found found join"],
    [
      "it was staged for another cluster",
      { c1: { stage: "staged", foundingWith: "old" }, c2: "founding" },
      "join found",
    ],
    ["the others have finished", { c1: "member", c2: "founding", c3: "staged" }, "member found found"],
    ["a join broke off", { c1: "joining", c2: "member" }, "join member"],
  ])("%s", (_, hosts, roles) => expect(rolesOf(hosts)).toBe(roles));

  test("a member outside the limit still counts, and a blank host there is no etcd member", () => {
    const isFirst = ({ name }) => name === "c1";
    expect(rolesOf({ c1: "blank", c2: "member" }, isFirst)).toBe("join member");
    expect(assignRoles(surveys({ c1: "blank", c2: "blank" }), isFirst).foundingWith).toBe("c1=https://192.0.2.1:2380");
  });

  test("I2: an IPv6 address is bracketed", () => {
    const { foundingWith } = assignRoles(surveys({ c1: { address: "2001:db8::10" } }), () => true);
    expect(foundingWith).toBe("c1=https://[2001:db8::10]:2380");
  });

  test("once etcd may have started, its member list stays", () => {
    expect(assignRoles(surveys({ c1: "founding", c2: "blank" }), () => true).foundingWith).toBe("all");
  });
});

describe("preflight", () => {
  const late = (offset) => ({ clock: { offset, error: 0.1 } });

  test("finds nothing on good hosts, however wrong this machine's clock is", () => {
    expect(faultsOf({ c1: late(900), c2: late(901), w1: late(899), w2: late(900) })).toEqual([]);
  });

  test.each([
    ["C4: a slow joiner", { c1: "member", w1: late(-600) }, /^w1: its clock is 600 s behind/],
    ["workers of a lost cluster", { c1: "blank", w1: "member" }, /there is a cluster on w1/],
    ["two clusters", { c1: "member", c2: { stage: "member", ca: "b" } }, /^c2: it belongs to another cluster/],
    ["etcd's data on a host with no kubelet", { c1: "member", c2: "remnant" }, /^c2: .*etcd's data/],
    [
      "a worker listed as a control plane",
      { c1: "member", c2: { stage: "member", runsApiServer: false } },
      /^c2: it is a worker/,
    ],
    [
      "another pod network",
      { c1: { stage: "member", otherCniConfigs: ["10-calico.conflist"] } },
      /^c1: it has a pod network/,
    ],
    ["another subnet", { c1: { subnet: "192.0.2.1/31" }, w1: "blank" }, /^w1: 192.0.2.2 is not on c1's subnet/],
    ["no sudo", { c1: { isRoot: false } }, /ansible_become/],
    ["missing tools", { c1: { missingTools: ["tar", "nft-or-iptables"] } }, /lacks tar, nft or iptables/],
    ["no control plane", { w1: "blank" }, /no host in the group control_plane/],
  ])("finds %s", (_, hosts, fault) => expect(faultsOf(hosts)).toEqual([expect.stringMatching(fault)]));

  test("wants an endpoint only for several control planes", () => {
    expect(faultsOf({ c1: "blank" }, { endpoint: "" })).toEqual([]);
    expect(faultsOf({ c1: "blank", c2: "blank" }, { endpoint: "" })).toHaveLength(1);
  });
});

describe("the example inventory", () => {
  test("plans offline with no fault", async () => {
    const { counts, disruptions } = await plan(await load({ workflow: "install", inventory }), { offline: true });
    expect(counts.fails).toBe(0);
    expect(disruptions).toEqual([]);
  });

  test("needs files at upstream's own addresses", async () => {
    const { artifacts, images } = await needsOfInstall({ inventory }, ["arm64"]);
    const [containerd, runc, cni] = ["containerd/containerd", "opencontainers/runc", "containernetworking/plugins"].map(
      (project) => `https://github.com/${project}/releases/download`,
    );
    const beside = (url, ending) => [url, url + ending];
    expect(Object.fromEntries(artifacts.map(({ url, checksum_url }) => [url, checksum_url]))).toEqual(
      Object.fromEntries([
        beside(`${containerd}/v2.1.5/containerd-2.1.5-linux-arm64.tar.gz`, ".sha256sum"),
        [`${runc}/v1.3.3/runc.arm64`, `${runc}/v1.3.3/runc.sha256sum`],
        beside(`${cni}/v1.8.0/cni-plugins-linux-arm64-v1.8.0.tgz`, ".sha256"),
        ...["kubeadm", "kubelet", "kubectl"].map((name) =>
          beside(`https://dl.k8s.io/release/v1.34.3/bin/linux/arm64/${name}`, ".sha256"),
        ),
      ]),
    );
    expect(images).toEqual(
      expect.arrayContaining(["registry.k8s.io/pause:3.10.1", "registry.k8s.io/coredns/coredns:"]),
    );
  });

  test.each([
    ["kubernetes_version", "1.34", /all three numbers/],
    ["kubeadm_patches", "{apiserver.yaml: {}}", /kubeadm would ignore/],
    ["kubeadm_config", "{etcd: {external: {}}}", /etcd.external/],
  ])("is refused with %s=%s", async (name, value, fault) => {
    const { blockers } = await plan(await load({ workflow: "install", inventory, set: { [name]: value } }), {
      offline: true,
    });
    expect(blockers.join()).toMatch(fault);
  });
});
