import { BlockList, isIPv6 } from "node:net";

export function inSubnet(address: string, cidr: string): boolean {
  const [network = "", prefix] = cidr.split("/");
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(prefix), isIPv6(network) ? "ipv6" : "ipv4");
  return subnet.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}

/** With an IPv6 address in brackets. */
export const hostPort = (address: string, port: number | bigint | string): string =>
  `${isIPv6(address) ? `[${address}]` : address}:${port}`;
