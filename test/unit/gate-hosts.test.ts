import { expect, test } from "vitest";
import { hostAccess } from "../../src/gate/hosts.ts";

const host = (name, address = name, vars = {}) => ({ name, address, vars });

test.each([
  ["its short name", [host("w-1.example.test"), host("w-2.example.test")], "w-1.example.test"],
  ["its address", [host("a", "192.0.2.1"), host("b", "192.0.2.2")], "a"],
  [
    "node_name, which overrules a name",
    [host("w-1", "w-1", { node_name: "x" }), host("b", "b", { node_name: "w-1" })],
    "b",
  ],
  ["its name, of two with one address", [host("a", "192.0.2.1"), host("w-1", "192.0.2.1")], "w-1"],
  ["nothing, when two fit as well", [host("w-1.a.test"), host("w-1.b.test")], undefined],
])("a diagnosis finds a Node's host by %s", (_, hosts, found) => {
  const inventory = { groups: new Map(), hosts: new Map(hosts.map((each) => [each.name, each])) };
  const node = { metadata: { name: "w-1" }, status: { addresses: [{ address: "192.0.2.1" }] } };
  expect(hostAccess(inventory, ({ name }) => name).shellOfNode(node)).toBe(found);
});
