import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { InvalidInput } from "../../src/errors.ts";
import { Draft } from "../../src/inventory/draft.ts";
import { expandHosts } from "../../src/inventory/host-names.ts";
import {
  apiUrl,
  clusterVar,
  emptyInventory,
  hostAddress,
  hostFlag,
  hostVar,
  loadInventory,
  secretValues,
  selectHosts,
  toAnsibleList,
  varSource,
} from "../../src/inventory/index.ts";
import { readIniInventory } from "../../src/inventory/ini.ts";
import { readIniValue } from "../../src/inventory/python-literal.ts";
import { hasOutside, outside } from "../support/outside.ts";

const root = mkdtempSync(join(tmpdir(), "keelhaul inventäry "));
afterAll(() => rmSync(root, { recursive: true }));

/** Writes the files to a new folder, and returns the path of the first. */
function save(files) {
  const folder = mkdtempSync(join(root, "case-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return join(folder, Object.keys(files)[0]);
}
const load = (hosts, others = {}) => loadInventory(save({ hosts, ...others }));
const names = (hosts) => hosts.map((host) => host.name).join(" ");
const listed = (inventory) => toAnsibleList(inventory, { showSecrets: true });

describe.skipIf(!hasOutside)("inventories of other projects", () => {
  const files = hasOutside ? readdirSync(outside("inventories"), { recursive: true }) : [];

  test.each(files.filter((name) => /^(real|edge).*\.(ini|yml)$/.test(name)))(
    "%s equals ansible-inventory --list",
    (name) => {
      const path = outside("inventories", name);
      const expected = JSON.parse(readFileSync(path.replace(/\.\w+$/, ".expected.json"), "utf8"));
      expect(listed(loadInventory(path))).toEqual(expected);
      const fromWindows = `\uFEFF${readFileSync(path, "utf8").replace(/\r?\n/g, "\r\n")}`;
      expect(listed(load(fromWindows))).toEqual(expected);
      expect(listed(load(JSON.stringify(expected, null, "\t")))).toEqual(expected);
    },
  );

  test("one that Ansible rejects is rejected for the same reason", () => {
    const rows = readFileSync(outside("inventories/rejected/expected.tsv"), "utf8").trim().split("\n").slice(1);
    for (const [file, why] of rows.map((row) => row.split("\t"))) {
      expect(() => loadInventory(outside("inventories/rejected", file))).toThrow(why);
    }
  });

  test.each([
    ["kubespray-2.18-local.ini", "node1", "", "node1"],
    ["openshift-3.11-glusterfs-mixed.ini", "master", "node0 node1 node2", "master"],
    ["kubeadm-ansible.ini", "192.16.35.12", "192.16.35.10 192.16.35.11", ""],
    ["k3s-notoken.yml", "server-node", "agent-node", ""],
    ["rke2-basic.yml", "server0.example.com", "agent0.example.com", ""],
  ])("finds the roles in %s", (file, ...expected) => {
    const { groups } = loadInventory(outside("inventories/real", file));
    expect(["control_plane", "workers", "etcd"].map((group) => names(groups.get(group)))).toEqual(expected);
  });
});

describe("values", () => {
  test.each([
    "all:\n  hosts: {a: {become: 'no', other: false}}\n  vars: {version: 1.30, labels: {v: [4.10, 0.50]}}",
    "a become=no other=false\n[all:vars]\nversion=1.30 # next\nlabels={'v': [4.10, 0.50]}",
  ])("I1: 1.30 is kept, and the text no is false (%#)", (text) => {
    const inventory = load(text);
    const host = inventory.hosts.get("a");
    expect([hostVar(host, "version"), clusterVar(inventory, "version")]).toEqual(["1.30", "1.30"]);
    expect(varSource(inventory, "version")).toMatchObject({ text: "1.30", at: { line: 3 } });
    expect(clusterVar(inventory, "labels")).toEqual({ v: ["4.10", 0.5] });
    expect(["become", "other", "absent"].map((name) => hostFlag(host, name))).toEqual([false, false, undefined]);
    expect(() => hostFlag(host, "version")).toThrow("must be true or false");
  });

  test.each(["n[1:3].test:2222\n2001:db8::10", "all:\n  hosts:\n    n[1:3].test:2222:\n    2001:db8::10:"])(
    "I2: ranges, ports and IPv6 (%#)",
    (text) => {
      const hosts = [...load(text).hosts.values()];
      expect(names(hosts)).toBe("n1.test n2.test n3.test 2001:db8::10");
      expect(hosts.map((host) => hostVar(host, "ansible_port"))).toEqual([2222, 2222, 2222, undefined]);
      expect(apiUrl(hosts[3].address, 6443)).toBe("https://[2001:db8::10]:6443");
      expect(apiUrl(hosts[0].address, 443)).toBe("https://n1.test:443");
    },
  );

  test("group_vars and host_vars follow Ansible's precedence", () => {
    const inventory = load("[web]\na d=host e=host\n[web:vars]\na=group\nb=group\n[all:vars]\na=all", {
      "group_vars/all.yml": "{b: all-file, c: all-file}",
      "group_vars/web/1.yml": "{c: first, d: first}",
      "group_vars/web/2/deep": "c: second",
      "group_vars/web/empty.yaml": "---\n",
      "group_vars/web/notes.md": "not: [yaml",
      "group_vars/unused.yml": "not: [yaml",
      "host_vars/a.json": '{"e": "host-file"}',
    });
    expect(inventory.hosts.get("a").vars).toEqual({
      a: "group",
      b: "all-file",
      c: "second",
      d: "host",
      e: "host-file",
    });
    expect(varSource(inventory, "c", inventory.hosts.get("a")).at.file).toMatch(/web\/2\/deep$/);
    expect(inventory.files).toHaveLength(6);
  });

  test("reads a folder of inventories", () => {
    const path = save({
      "a.ini": "[web]\na",
      "b.yml": "web: {hosts: {b: }}",
      "group_vars/web": "v: 1",
      "README.md": "x y",
    });
    expect(listed(loadInventory(dirname(path)))._meta.hostvars).toEqual({ a: { v: 1 }, b: { v: 1 } });
  });

  test("Jinja and Vault are errors only where they are used", () => {
    const inventory = load(`all:
  hosts: {a: {ansible_host: "{{ ip }}"}}
  vars:
    deep: {list: [ok, "{% if x %}y{% endif %}"]}
    locked: !vault |
      $ANSIBLE_VAULT;1.1;AES256
      3030
    literal: !unsafe "{{ .Name }}"
    json: '{"a": {"b": 1}}'`);
    const host = inventory.hosts.get("a");
    expect(() => hostVar(host, "deep")).toThrow(/hosts:4:11: variable deep.list\[1\] of host a holds Jinja/);
    expect(() => clusterVar(inventory, "locked")).toThrow(/hosts:5:\d+: variable locked is encrypted/);
    expect(() => hostAddress(host)).toThrow("ansible_host of host a holds Jinja");
    expect(["literal", "json", "toString"].map((name) => hostVar(host, name))).toEqual([
      "{{ .Name }}",
      '{"a": {"b": 1}}',
      undefined,
    ]);
  });

  test("an address is one word that is not an option", () => {
    const [good, ...bad] = load(
      "a ansible_host=192.0.2.1\nb ansible_host=-v\n'c d'\ne ansible_host=[1]",
    ).hosts.values();
    expect(hostAddress(good)).toBe("192.0.2.1");
    for (const host of bad) expect(() => hostAddress(host)).toThrow("no usable address");
  });

  test("a cluster's setting is the one that its hosts agree on", () => {
    const inventory = load(`lb agreed=other
[kube_control_plane]
cp split=1.3 partial=x fallback=host
[kube_node]
w split=1.30
[k8s_cluster:children]
kube_control_plane
kube_node
[k8s_cluster:vars]
agreed=cluster
overridden=cluster
[all:vars]
overridden=all
fallback=all`);
    const found = ["agreed", "overridden", "fallback", "absent"].map((name) => clusterVar(inventory, name));
    expect(found).toEqual(["cluster", "cluster", "all", undefined]);
    expect(() => clusterVar(inventory, "split")).toThrow(/disagree on split.* on cp, .* on w/);
    expect(() => clusterVar(inventory, "partial")).toThrow("disagree on partial");
  });

  test("secrets are found by name, however deep, and hidden", () => {
    const inventory = load(`all:
  hosts: {a: {ansible_become_pass: s1}}
  vars:
    providers: [{name: ldap, bindPassword: s2}]
    registry_credentials: [{registry: r.test, username: me, value: s3}]
    http_proxy: http://me:s4@proxy.test:3128
    kubeadm_certificate_key: s5
    ansible_ssh_private_key_file: id
    token_ttl: 1h
    kube_token_auth: "false"
    taints: [{key: gpu}]`);
    expect(secretValues(inventory).sort()).toEqual(["s1", "s2", "s3", "s4", "s5"]);
    expect(JSON.stringify(toAnsibleList(inventory))).toBe(
      JSON.stringify(listed(inventory)).replace(/s\d/g, "********"),
    );
  });

  test("__proto__ is an ordinary name", () => {
    const inventory = load("[__proto__]\n__proto__ __proto__=\"{'x': 1}\"");
    expect(hostVar(inventory.hosts.get("__proto__"), "x")).toBeUndefined();
    expect(JSON.stringify(listed(inventory))).toContain('{"__proto__":{"__proto__":{"x":1}}}');
  });
});

describe("patterns", () => {
  const inventory = load(
    "[masters]\ncp[1:3]\n[nodes]\ncp1\nw[1:3].test\n[rack]\ncp2\nw2.test\n2001:db8::1\n[all:vars]\nansible_become=true\nv=1",
  );

  test.each([
    ["workers", "w1.test w2.test w3.test"],
    ["etcd", ""],
    ["cp3:control_plane", "cp3 cp1 cp2"],
    ["&rack, masters", "cp2"],
    ["!nodes:!rack", "cp3"],
    ["rack,!2001:db8::1", "cp2 w2.test"],
    ["2001:db8::1", "2001:db8::1"],
    ["w[!2].*", "w1.test w3.test"],
    ["cp?", "cp1 cp2 cp3"],
    ["work*", ""],
    ["~(?:cp|w)[2-3]{1,2}$", "cp2 cp3"],
    ["masters[0]:masters[-1]", "cp1 cp3"],
    ["masters[1:]", "cp2 cp3"],
    ["nodes[0:1]", "cp1 w1.test"],
  ])("%s", (pattern, expected) => {
    expect(names(selectHosts(inventory, pattern))).toBe(expected);
  });

  test.each([
    ["all:!mastres", 'no group or host is named "mastres" (did you mean "masters"?)'],
    ["masters[3]", "out of range"],
    ["w[1:2].test", "cannot hold a range"],
    ["~(", "is not valid"],
    [" ", "is empty"],
  ])("refuses %j", (pattern, message) => {
    expect(() => selectHosts(inventory, pattern)).toThrow(message);
  });

  test("a name that is both means the host alone, but the group after ! or &", () => {
    const both = load("c\n[a]\na\nb");
    expect(["a", "!a", "&a"].map((pattern) => names(selectHosts(both, pattern)))).toEqual(["a", "c", "a b"]);
  });

  test("stops an expression that would never end", () => {
    expect(() => selectHosts(load("a".repeat(60)), "~(a+)+b")).toThrow("takes too long");
  });

  test("localhost is this machine, without the cluster's connection settings", () => {
    expect(selectHosts(inventory, "localhost")[0].vars).toEqual({ ansible_connection: "local", v: 1 });
    expect(selectHosts(load("localhost:2222"), "localhost")[0].vars).toEqual({ ansible_connection: "local" });
    expect(names(selectHosts(emptyInventory(), "all,control_plane,workers,etcd,localhost"))).toBe("localhost");
  });

  test("any pattern gives hosts or InvalidInput", () => {
    fuzz(
      ["all", "cp1", "rack", "-1", "0", ...":,&!~*?[]()\\^ -é".split("")],
      (pattern) => selectHosts(inventory, pattern),
      1000,
    );
  });
});

describe("mistakes and limits", () => {
  const chain = Array.from({ length: 300 }, (_, n) => `[g${n}:children]\ng${n + 1}\n`).join("");

  test.each([
    ["a x='open\nb y\n[g:var]", /:1:5: this quote.*\n.*:2:3: expected name=value.*\n.*:3:1: .*did you mean "vars"/],
    ["[web]\nansible_user=root", /:2:1: a variable stands where/],
    ["[my group]", /not a section header/],
    ["[web]\n[wbe:vars]\na=1", /never defined \(did you mean "web"/],
    ["[a:children]\nb\n[b:children]\na", /contains itself: a → b → a/],
    ["[a:children]\nall", /contains itself/],
    [
      "n[3:1]\nn[1-3]\nn[01:100]\nn[1:3:0]\nn[1:2",
      /ends before.*\n.*bad range.*\n.*differ.*\n.*step of 0.*\n.*bracket/,
    ],
    ["a:99999", /port from 1 to 65535/],
    ["a:2201\na:2202", /named before without port 2202/],
    ["web:\n  host:\n    a:", /:2:3: unknown key "host".*did you mean "hosts"/],
    ["web:\n  hosts:\n    a: 192.0.2.1", /:3:8: expected variables/],
    ["a:\n---\nb:", /second YAML document/],
    ["plugin: aws_ec2", /plugins are not run/],
    ["#!/bin/sh\necho {}", /scripts are not run/],
    ["$ANSIBLE_VAULT;1.1;AES256\n3030", /whole file is encrypted/],
    ["n[0:99999999999]", /more than 100000 hosts/],
    ["n[0:999]-[0:999]", /more than 100000 hosts/],
    ["a[1:60000]\nb[1:60000]", /:2:1: the inventory has more than 100000 hosts/],
    [`a v=${"[".repeat(5000)}`, /nested more than 200/],
    [`${chain}[g300]`, /groups are nested more than 200/],
  ])("mistake %# is named with its place", (text, message) => {
    expect(() => load(text)).toThrow(message);
    expect(() => load(text)).toThrow(/hosts:\d+:\d+: /);
  });

  test("an empty file is refused", () => {
    expect(() => load("\n")).toThrow("hosts: the inventory is empty");
  });

  test("5,000 hosts load from INI and YAML alike", () => {
    const numbers = Array.from({ length: 5000 }, (_, n) => n);
    const ini = load(`[workers]\n${numbers.map((n) => `w${n} rack=${n % 50}`).join("\n")}`);
    const yaml = load(`workers:\n  hosts:\n${numbers.map((n) => `    w${n}: {rack: ${n % 50}}`).join("\n")}`);
    expect(selectHosts(ini, "workers")).toHaveLength(5000);
    expect(listed(yaml)).toEqual(listed(ini));
  });

  const at = { file: "f" };

  test("any INI text gives an inventory or InvalidInput", () => {
    const pieces = ["[a]\n", "[a:vars]\n", "[b:children]\n", "a", "b", " x=", "1", ..."\n\n =[]:'\"\\#;{},".split("")];
    fuzz(pieces, (text) => readIniInventory(text, "f", new Draft()));
  });

  test("any host entry gives names or InvalidInput", () => {
    fuzz(["[1:3]", "[a:c]", "::", "01", "999999999", ..."[]:0aZ.-".split("")], (entry) => {
      const { names } = expandHosts(entry, at);
      expect(names.length).toBeGreaterThan(0);
      expect(names.join("")).not.toMatch(/[[\]]/);
    });
  });

  test("any INI value is read, and JSON strings, lists and maps come back whole", () => {
    fuzz(["True", "0x", "1.30", "\\x4", "\\U000f", ..."'\"\\[](){}:,#1_e.- r".split("")], (text) =>
      readIniValue(text, at),
    );
    const value = fc.dictionary(fc.string(), fc.array(fc.oneof(fc.string({ unit: "binary" }), fc.integer())));
    const property = fc.property(value, (given) => {
      expect(readIniValue(JSON.stringify(given), at).value).toEqual(given);
    });
    fc.assert(property, { seed: 1 });
  });
});

function fuzz(pieces, read, numRuns = 3000) {
  const property = fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 14, size: "max" }), (parts) => {
    try {
      read(parts.join(""));
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
    }
  });
  fc.assert(property, { seed: 1, numRuns });
}

test("what may be a comment after an INI group's variable is an error where it is used", () => {
  const inventory = load(`[all:vars]
user=admin # ops
blank= # none yet
quoted="a # b" # c
number=2 # two
joined=a#b
[workers]
w1 own="a # b"
`);
  const host = inventory.hosts.get("w1");
  expect(() => hostVar(host, "user")).toThrow(/hosts:2:1: variable user of host w1 has a # after it/);
  expect(() => clusterVar(inventory, "blank")).toThrow(/hosts:3:1: variable blank has a #/);
  const others = ["quoted", "number", "joined", "own"].map((name) => hostVar(host, name));
  expect(others).toEqual(["a # b", 2, "a#b", "a # b"]);
});
