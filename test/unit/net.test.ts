import { describe, expect, test } from "vitest";
import { StepFailed } from "../../src/errors.ts";
import { digestIn } from "../../src/net/checksums.ts";
import { displayUrl } from "../../src/net/fetch.ts";
import { proxyFor } from "../../src/net/proxy.ts";
import { pending, poll } from "../../src/poll.ts";

test.each([
  ["https://a.example.test", "example.test", false],
  ["https://a.example.test", " other , .EXAMPLE.test", false],
  ["https://badexample.test", "example.test", true],
  ["https://example.test:8443", "example.test:443", true],
  ["https://example.test", "example.test:443", false],
  ["https://192.0.2.7", "192.0.2.0/24", false],
  ["https://192.0.2.7", "192.0.2.0/99,2.7", true],
  ["https://[2001:db8::1]", "2001:db8::/32", false],
  ["https://[2001:db8::1]:1", "[2001:db8::1]:1", false],
  ["https://example.test", "*", false],
  ["http://example.test", "", false],
])("%s with NO_PROXY=%s uses HTTPS_PROXY: %s", (url, NO_PROXY, used) => {
  expect(proxyFor(new URL(url), { HTTPS_PROXY: "proxy.test:3128", NO_PROXY })?.href).toBe(
    used ? "http://proxy.test:3128/" : undefined,
  );
});

test("a URL is shown without its password", () => {
  expect(displayUrl("https://me:p@ss@example.test/a@b")).toBe("https://example.test/a@b");
});

describe("checksum files", () => {
  const [a, b] = ["a".repeat(64), "b".repeat(64)];
  const artifact = { url: "https://example.test/v1/tool.tgz?x=1", checksum_url: "https://example.test/sums" };

  test.each([a, `${a.toUpperCase()}\r\n`, `${a}  other-name\n`, `${b}  my-tool.tgz\r\n${a} *./dist/tool.tgz\r\n`])(
    "%j gives the digest",
    (text) => expect(digestIn(text, artifact)).toBe(a),
  );

  test.each(["<html>", a + a, `${a}  x\n${b}  y`, `${a}  arm/tool.tgz\n${b}  amd/tool.tgz`])("%j is refused", (text) =>
    expect(() => digestIn(text, artifact)).toThrow("SHA-256 digest for tool.tgz"),
  );
});

describe("poll", () => {
  test("goes on past an unreachable host, and gives the answer", async () => {
    const steps = [
      () => pending("no"),
      () => Promise.reject(new StepFailed("down", { reason: "unreachable" })),
      () => false,
    ];
    const options = { what: "it", interval: 1, signal: new AbortController().signal };
    expect(await poll(() => steps.shift()(), options)).toBe(false);
    await expect(poll(() => Promise.reject(new Error("broken")), options)).rejects.toThrow("broken");
  });

  test("a timeout ends a check that hangs, and says the last reason", async () => {
    const deadline = new AbortController();
    const hang = () => new Promise(() => deadline.abort(new StepFailed("late", { reason: "timeout" })));
    const steps = [() => pending("0 of 3"), hang];
    const waiting = poll(() => steps.shift()(), { what: "pods", interval: 1, signal: deadline.signal });
    await expect(waiting).rejects.toThrow("timed out waiting for pods: 0 of 3");
  });
});
