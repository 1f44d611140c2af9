import { isIP } from "node:net";
import { StepFailed } from "../errors.ts";
import { inSubnet } from "./subnet.ts";

export const bareHost = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");
export const portOf = (url: URL): number => Number(url.port || (url.protocol === "https:" ? 443 : 80));

function inRange(address: string, range: string): boolean {
  const [network = "", length] = range.split("/");
  const bits = isIP(network) === 6 ? 128 : 32;
  return isIP(address) !== 0 && Number(length ?? bits) <= bits && inSubnet(address, `${network}/${length ?? bits}`);
}

function exempts(entry: string, url: URL): boolean {
  if (entry === "*") return true;
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*))(?::(\d+))?$/.exec(entry) ?? [];
  if (port && Number(port) !== portOf(url)) return false;
  const name = (bracketed ?? plain ?? entry).replace(/^\*?\./, "");
  const host = bareHost(url);
  return isIP(name.split("/")[0] ?? "") ? inRange(host, name) : !isIP(host) && `.${host}`.endsWith(`.${name}`);
}

/** The proxy that the environment names for this URL. NO_PROXY takes domains, addresses, CIDR ranges and ports. */
export function proxyFor(url: URL, environment: NodeJS.ProcessEnv = process.env): URL | undefined {
  const setting = (name: string) => environment[name] || environment[name.toUpperCase()];
  const name = `${url.protocol.slice(0, -1)}_proxy`;
  const proxy = setting(name);
  const exemptions = (setting("no_proxy") ?? "").toLowerCase().match(/[^\s,]+/g) ?? [];
  if (!proxy || exemptions.some((entry) => exempts(entry, url))) return undefined;
  const address = proxy.includes("://") ? proxy : `http://${proxy}`;
  if (/^https?:/.test(address) && URL.canParse(address)) return new URL(address);
  throw new StepFailed(`${name.toUpperCase()} is not an http:// or https:// URL`);
}
