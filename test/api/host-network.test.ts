import { createHash, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { fillCache } from "../../src/net/cache.ts";
import { fetchUrl } from "../../src/net/fetch.ts";
import { makeCertificate } from "../support/certificates.ts";
import { listening, never, onHost } from "../support/hosts.ts";
import { freePort, until } from "../support/processes.ts";
import { startSshd } from "../support/sshd.ts";

let sshd, ca, tls;
beforeAll(async () => {
  sshd = await startSshd();
  ca = await makeCertificate(sshd.dir, "ca");
  const { cert, key } = await makeCertificate(sshd.dir, "mirror", { signer: "ca", names: ["IP:127.0.0.1"] });
  tls = { cert: readFileSync(cert), key: readFileSync(key) };
});
afterAll(() => sshd?.stop());
afterEach(() => vi.unstubAllEnvs());

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const tool = randomBytes(2e6);
const TOOL_FILES = { "/tool": tool, "/sums": `${"0".repeat(64)}  other\n${sha256(tool)}  tool\n` };
const installed = (path) => sha256(readFileSync(sshd.path(path)));

/** Each route is a body, or a function that answers. */
async function site(routes, secure = false) {
  const seen = [];
  async function answer(asked, response) {
    seen.push({ method: asked.method, path: asked.url, ...asked.headers, body: await text(asked) });
    const route = routes[asked.url];
    if (typeof route === "function") route(response);
    else response.writeHead(route === undefined ? 404 : 200).end(route);
  }
  const server = secure ? createSecureServer(tls, answer) : createServer(answer);
  return { url: `http${secure ? "s" : ""}://127.0.0.1:${await listening(server)}`, seen, server };
}

async function hideOnHost(...programs) {
  const rename = (from, to) =>
    sshd.exec(programs.map((name) => `mv /usr/bin/${name}${from} /usr/bin/${name}${to}`).join("\n"));
  await rename("", ".hidden");
  onTestFinished(() => rename(".hidden", ""));
}

test.each([
  ["curl", []],
  ["Wget", ["curl"]],
  ["keelhaul", ["curl", "wget"]],
])("download by %s is verified, and asks no mirror once it is right", async (agent, hidden) => {
  await hideOnHost(...hidden);
  const { url, seen } = await site(TOOL_FILES);
  const path = `/opt/${agent}/bin/tool`;
  const { run, plan } = onHost(
    sshd,
    `- download: {url: ${url}/tool, checksum_url: ${url}/sums, path: ${path}, mode: 0755}`,
  );
  expect(await run()).toMatchObject({ code: 0 });
  expect([installed(path), await sshd.exec(`stat -c %a ${path}`)]).toEqual([sha256(tool), "755\n"]);
  expect(seen.splice(0).at(-1)["user-agent"]).toContain(agent);
  expect([(await plan()).code, seen]).toEqual([0, []]);
  await sshd.exec(`echo damage >>${path}`);
  expect([(await run()).code, installed(path)]).toEqual([0, sha256(tool)]);
});

test("an archive is unpacked, and again when one of its files has gone", async () => {
  await sshd.exec(
    "cd /run; mkdir -p pack/bin; echo a >'pack/bin/a é'; ln -s none pack/bin/b; tar -C pack -czf pack.tgz .",
  );
  await sshd.exec("mkdir -m 711 /opt/unpacked");
  const archive = readFileSync(sshd.path("/run/pack.tgz"));
  const { url } = await site({ "/pack.tgz": archive });
  const steps = `- download: {url: ${url}/pack.tgz, sha256: ${sha256(archive)}, path: /opt/unpacked, extract: true}`;
  const { run, plan } = onHost(sshd, steps);
  expect([await run(), await plan()]).toMatchObject([{ code: 0 }, { code: 0 }]);
  await sshd.exec("rm /opt/unpacked/bin/a*");
  expect(await run()).toMatchObject({ code: 0 });
  expect(await sshd.exec("cat /opt/unpacked/bin/a*; stat -c %a /opt/unpacked")).toBe("a\n711\n");
});

test.each([[[]], [["curl", "wget"]]])(
  "a wrong checksum is one error and leaves nothing (without %j)",
  async (hidden) => {
    await hideOnHost(...hidden);
    const { url } = await site(TOOL_FILES);
    const withPassword = url.replace("//", "//me:hunter22@");
    const space = onHost(
      sshd,
      `- download: {url: "${withPassword}/tool", sha256: ${"a".repeat(64)}, path: /opt/wrong/tool}`,
    );
    const { code, output } = await space.run();
    expect([code, existsSync(sshd.path("/opt/wrong"))]).toEqual([1, false]);
    expect(output).toContain(`wrong checksum for ${url}/tool: expected sha256 ${"a".repeat(64)}, got ${sha256(tool)}`);
    expect(output).not.toContain("hunter22");
    expect(await sshd.exec(`find /var/lib/keelhaul "${space.folder}" -type f -size +1000k`)).toBe("");
  },
);

test("in an air gap, a host gets the file from a cache that was filled before", async () => {
  const { url, server } = await site(TOOL_FILES);
  const artifact = { url: `${url}/tool`, checksum_url: `${url}/sums` };
  const KEELHAUL_CACHE_DIR = `${sshd.dir}/cache`;
  vi.stubEnv("KEELHAUL_CACHE_DIR", KEELHAUL_CACHE_DIR);
  await fillCache(artifact, { signal: never });
  server.close();
  const { run } = onHost(sshd, `- download: ${JSON.stringify({ ...artifact, path: "/opt/air-gap" })}`);
  expect(await run()).toMatchObject({ code: 1, output: expect.stringMatching(/cannot reach.*nor can the host/) });
  expect(await run({ KEELHAUL_CACHE_DIR })).toMatchObject({ code: 0 });
  expect(installed("/opt/air-gap")).toBe(sha256(tool));
});

test("a private CA is trusted when it is named, and not otherwise", async () => {
  const { url } = await site(TOOL_FILES, true);
  const { run } = onHost(sshd, `- download: {url: ${url}/tool, checksum_url: ${url}/sums, path: /opt/private-ca}`);
  expect(await run()).toMatchObject({ code: 1, output: expect.stringContaining("certificate") });
  expect(await run({ SSL_CERT_FILE: ca.cert })).toMatchObject({ code: 0 });
  const fromHost = onHost(sshd, `- http: {url: ${url}/sums, ca_file: ${ca.cert}, from_host: true}`);
  expect(await fromHost.run()).toMatchObject({ code: 0 });
});

test("requests go through the proxy with its password, except for NO_PROXY", async () => {
  const [plain, secure] = [await site({ "/": "plain" }), await site({ "/": "secure" }, true)];
  const proxied = [];
  const note = (asked) => proxied.push(`${asked.method} ${atob(asked.headers["proxy-authorization"].slice(6))}`);
  const proxy = createServer((asked, response) => {
    note(asked);
    request(asked.url, (answer) => answer.pipe(response)).end();
  }).on("connect", (asked, near) => {
    note(asked);
    near.write("HTTP/1.1 200 OK\r\n\r\n");
    near.pipe(connect(Number(asked.url.split(":")[1]), "127.0.0.1").on("error", () => {})).pipe(near);
  });
  const address = `http://me:p%40ss@127.0.0.1:${await listening(proxy)}`;
  const get = async ({ url }) => (await fetchUrl(url, { ca: readFileSync(ca.cert, "utf8"), signal: never })).text();
  for (const no_proxy of ["other.test", "127.0.0.0/8"]) {
    for (const [name, value] of Object.entries({ http_proxy: address, https_proxy: address, no_proxy }))
      vi.stubEnv(name, value);
    expect([await get(plain), await get(secure)]).toEqual(["plain", "secure"]);
  }
  expect(proxied).toEqual(["GET me:p@ss", "CONNECT me:p@ss"]);
});

test("a redirect takes no credentials to another origin, and a loop or a cut body is an error", async () => {
  const redirect = (location) => (response) => response.writeHead(302, { location }).end();
  const other = await site({ "/": "moved" });
  const cut = (response) => response.writeHead(200, { "content-length": 9 }).write("a", () => response.destroy());
  const { url, seen } = await site({ "/": redirect(other.url), "/loop": redirect("/loop"), "/cut": cut });
  const get = async (path) => (await fetchUrl(url + path, { headers: { authorization: "x" }, signal: never })).text();
  expect([await get("/"), seen[0].authorization, other.seen[0].authorization]).toEqual(["moved", "x", undefined]);
  await expect(get("/loop")).rejects.toThrow("redirects more than");
  await expect(get("/cut")).rejects.toThrow("no whole answer");
});

test("http reads in a plan and changes only in a run, with JSON both ways and its token hidden", async () => {
  const { url, seen } = await site({ "/state": '{"id": 7}', "/silences": "sesame-1234" });
  const { run, plan } = onHost(
    sshd,
    `- {id: state, http: ${url}/state}
- http: {url: ${url}/none, status: [404]}
- http:
    url: ${url}/silences
    method: POST
    headers: {Authorization: Bearer sesame-1234}
    body: {id: "\${{ steps.state.outputs.json.id }}"}
    status: 201`,
  );
  expect([(await plan()).code, seen.map(({ method }) => method)]).toEqual([3, ["GET", "GET"]]);
  const { code, output } = await run();
  expect([code, output]).toEqual([1, expect.stringContaining("/silences answered 200")]);
  expect(output).not.toContain("sesame");
  expect(seen.at(-1)).toMatchObject({
    body: '{"id":7}',
    authorization: "Bearer sesame-1234",
    "content-type": "application/json",
  });
});

test.each([
  [false, 1, 1],
  [true, 0, 2],
])("an interrupted POST with idempotent: %s resumes with exit %i, sent %i times", async (idempotent, code, times) => {
  const { url, seen } = await site({ "/": (response) => seen.length > 1 && response.end() });
  const space = onHost(sshd, `- http: {url: ${url}, method: POST, idempotent: ${idempotent}}`);
  const { child, ended } = space.start(["run", "flow.yaml", "-i", "inventory.yaml", "--yes"]);
  await until("the request", () => seen.length > 0);
  child.kill("SIGKILL");
  await ended;
  expect(await space.keelhaul(["resume", "-i", "inventory.yaml", "--yes"])).toMatchObject({ code });
  expect(seen).toHaveLength(times);
});

test("a POST that found no server is retried, and one that timed out is not sent again", async () => {
  const port = await freePort();
  const refused = await onHost(sshd, `- {http: {url: "http://127.0.0.1:${port}", method: POST}, retries: 1}`).run();
  expect([refused.code, refused.output]).toEqual([1, expect.not.stringContaining("may have been sent")]);

  const { url, seen } = await site({ "/": () => {} });
  const space = onHost(sshd, `- {http: {url: "${url}", method: POST}, retries: 1, timeout: 2s}`);
  expect(await space.run()).toMatchObject({ code: 1, output: expect.stringContaining("may have been sent") });
  expect((await space.keelhaul(["resume"])).code).toBe(1);
  expect(seen).toHaveLength(1);
});

test("an idempotent POST whose answer is cut off is retried", async () => {
  const { url, seen } = await site({ "/": (response) => (seen.length > 1 ? response.end() : response.destroy()) });
  const { code } = await onHost(sshd, `- {http: {url: "${url}", method: POST, idempotent: true}, retries: 1}`).run();
  expect([code, seen.length]).toEqual([0, 2]);
});
