import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { renderPlanPage, renderRunPage } from "../../src/report/html/index.ts";
import { firstSitting, hostile, samplePlan, sampleRun } from "../support/report-samples.ts";
import { installPrograms } from "../support/tools.ts";

const QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"].map((part) => `--disable-${part}`);
let browser;

beforeAll(async () => {
  await installPrograms({ chromium: "chromium" });
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: [...QUIET, "--no-first-run"] });
});
afterAll(() => browser?.close());

async function open(source, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, ...options });
  const noise: string[] = [];
  page.on("console", (message) => noise.push(message.text()));
  page.on("request", (request) => noise.push(request.url()));
  await page.setContent(source);
  const section = (heading) => page.locator(`section:has(> h2:text-is("${heading}"))`);
  return { page, noise, section, textOf: (heading) => section(heading).innerText() };
}

test("a resumed run of 200 hosts tells what failed, what is owed and where the time went", async () => {
  const { page, noise, section, textOf } = await open(renderRunPage(sampleRun(200)));
  expect(await page.locator("header").innerText()).toMatch(/upgrade Failed[^]*6m45s\s+in 2 sittings[^]*2m36s/);
  expect(await textOf("What failed")).toMatch(/wait for DaemonSet sync[^]*Root cause[^]*kubectl annotate/);
  expect(await textOf("Still owed (not put back)")).toContain("restore APIService metrics");
  expect(await textOf("Failures along the way")).toMatch(/w-\[199:200\][^]*no space left/);
  expect(await textOf("Put back")).toContain("uncordon <host> on w-[1:200]");
  expect(await textOf("Changes")).toContain("+maxPods: 250");
  expect(await textOf("Time in gates")).toMatch(/its four pods.*\s+36s\s+passed/);
  expect(await section("Graph").locator("rect").count()).toBe(7);
  expect(await section("Timeline").locator("span.bad[title]").allInnerTexts()).toEqual(["w-199", "w-200"]);
  expect((await section("Timeline").boundingBox()).height).toBeLessThan(1100);
  expect(noise).toEqual([]);
});

test("a journal that breaks off shows what was under way and what is still owed", async () => {
  const events = firstSitting(sampleRun(20));
  const cut = events.findIndex(({ type, title }) => type === "step-finished" && title === "wait for Node w-3");
  const { page, textOf } = await open(renderRunPage(events.slice(0, cut)));
  expect(await page.locator("h1").innerText()).toContain("No end recorded");
  expect(await textOf("The run did not record its end")).toContain("wait for Node <host> on w-[3:4]");
  expect(await textOf("Still owed (not put back)")).toContain("uncordon <host> on w-[3:4]\n");
  expect(await textOf("What to do next")).toContain("keelhaul resume r1 -i prod.yaml");
});

test("a journal that breaks off anywhere still makes a page", () => {
  const events = sampleRun(3);
  for (let length = 1; length <= events.length; length++) {
    expect(renderRunPage(events.slice(0, length))).not.toMatch(/NaN|undefined|Infinity|\bfalse\b/);
  }
  expect(() => renderRunPage([])).toThrow("never started");
});

test("a plan's page starts with what blocks and disrupts, and has each host's file a click away", async () => {
  const { page, noise } = await open(renderPlanPage(samplePlan(200)));
  expect((await page.locator("h2").allInnerTexts()).slice(0, 2)).toEqual(["Will block the run", "Disruption"]);
  const lastHosts = page.getByText("+NODE_NAME=w-200");
  expect(await lastHosts.isVisible()).toBe(false);
  await page.getByText("host by host").nth(1).click();
  expect(await lastHosts.isVisible()).toBe(true);
  expect(noise).toEqual([]);
});

test.each([
  ["run", () => renderRunPage(hostile(sampleRun(3)))],
  ["plan", () => renderPlanPage(hostile(samplePlan(3)))],
])("hostile text stays text in a %s, and does not widen a phone's page", async (_, render) => {
  const { page, noise } = await open(render(), { viewport: { width: 400, height: 800 } });
  expect(await page.locator("script, img, a, [onerror]").count()).toBe(0);
  const text = await page.locator("body").textContent();
  expect(text).toContain('<script>document.title="taken"</script><img src=x onerror=alert(1)>"\'&amp;');
  expect(text).not.toMatch(/[^\P{Cc}\n]|\p{Bidi_Control}/u);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(400);
  expect(noise).toEqual([]);
});

test("the page's policy would stop a script that got in", async () => {
  const source = renderPlanPage(samplePlan(3)).replace("<main>", '<script>document.title="taken"</script><main>');
  const { page } = await open(source);
  expect(await page.title()).toBe("Plan for upgrade");
});

test.each([
  ["light", "rgb(245, 246, 248)"],
  ["dark", "rgb(15, 18, 23)"],
])("the page follows a %s system", async (colorScheme, background) => {
  const { page } = await open(renderPlanPage(samplePlan(3)), { colorScheme });
  expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe(background);
});

test("what another run has put back since is no longer listed, and takes none of this run's time", async () => {
  const events = firstSitting(sampleRun(3));
  const undo = { id: "u-w-2", title: "uncordon w-2", task: "workers", host: "w-2", time: events.at(-1).time + 9e6 };
  events.push({ type: "undo-started", ...undo }, { type: "undo-finished", status: "done", ...undo });
  const { page, textOf } = await open(renderRunPage(events));
  expect(await textOf("Kept on purpose")).toMatch(/purpose\s+uncordon w-3\n/);
  expect(await page.locator("header").innerText()).toContain("5m33s");
});
