// The HTML report, as a reader uses it. tests/timeline/pages.rs has the programs behind the figures.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const folder = process.env.REPORT_DIR;
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

/** A test of one page, which also fails on any script error or request. */
function pageTest(title, name, check, options = {}) {
  test(title, async () => {
    const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, ...options });
    const url = pathToFileURL(join(folder, `${name}.html`)).href;
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => faults.push(message.text()));
    page.on("request", (request) => request.url() === url || faults.push(request.url()));
    await page.goto(url);
    await check(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

const texts = (page, selector) => page.locator(selector).allTextContents();
const column = (page, table, place) => texts(page, `#${table} tbody td:nth-child(${place})`);
const sortBy = (page, table, name) => page.locator(`#${table} th`).getByText(name, { exact: true }).click();
const screenshot = (page, name) => page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

pageTest("it opens on the holders at the peak", "ordinary", async (page) => {
  assert.deepEqual(await texts(page, "nav a"), ["Peak", "Timeline", "Zones", "Phases", "Census"]);
  assert.equal(await page.textContent("#peak-size"), "16.0 MiB");
  assert.deepEqual(await texts(page, "#holders .path"), ["/load", "/index", "/index/sort", "/leak"]);
  assert.deepEqual((await texts(page, "#holders b")).slice(0, 4), ["8.0 MiB", "4.0 MiB", "3.0 MiB", "1.0 MiB"]);
  await screenshot(page, "light");
});

pageTest("the chart marks the peak, reads out a sample and zooms", "ordinary", async (page) => {
  assert.equal(await page.textContent("#chart .mark text"), "peak 16.0 MiB");
  const { x, y, width } = await page.locator("#chart svg").boundingBox();
  await page.mouse.move(x + width - 2, y + 100);
  assert.deepEqual((await texts(page, "#tip .path")).sort(), ["/index", "/leak"]);
  assert.equal(await page.locator("#tip b").first().textContent(), "5.0 MiB");

  await page.mouse.move(x + 2, y + 100);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + 100);
  await page.mouse.up();
  const labels = () => texts(page, "#chart text");
  const zoomed = await labels();
  await page.click("#unzoom");
  assert.notDeepEqual(await labels(), zoomed);
  assert.ok(await page.isHidden("#unzoom"));
});

pageTest("the tree sorts among siblings, folds and filters", "ordinary", async (page) => {
  const names = async () => (await column(page, "zone-table", 1)).slice(1);
  assert.deepEqual(await names(), ["load", "index", "sort", "leak", "churn"]);
  await sortBy(page, "zone-table", "Total");
  assert.deepEqual(await names(), ["churn", "load", "index", "sort", "leak"]);
  await sortBy(page, "zone-table", "Total");
  assert.deepEqual(await names(), ["leak", "index", "sort", "load", "churn"]);
  await sortBy(page, "zone-table", "Zone");
  await page.click('#zone-table [aria-label="/index"]');
  assert.deepEqual(await names(), ["churn", "index", "leak", "load"]);
  await page.keyboard.press("Enter");
  assert.deepEqual(await names(), ["churn", "index", "sort", "leak", "load"]);
  await page.fill("#filter", "SOR");
  assert.deepEqual(await column(page, "zone-table", 1), ["/index/sort"]);
});

pageTest("a phase opens on its worst inputs, and the census names the leak", "ordinary", async (page) => {
  await page.click('#phase-table [aria-label="/load"]');
  assert.deepEqual(await texts(page, "#phase-table .detail td:last-child"), ["big.csv", "c.csv", "a.csv"]);
  assert.equal((await column(page, "kind-table", 2))[0], "Sessionleak suspect");
  await screenshot(page, "opened");
});

pageTest("it follows a dark system, and can be switched", "ordinary", async (page) => {
  const brightness = async () => Number((await background(page)).match(/\d+/)[0]);
  assert.ok((await brightness()) < 50);
  await screenshot(page, "dark");
  await page.click("#theme");
  assert.ok((await brightness()) > 200);
}, { colorScheme: "dark" });

pageTest("it fits a phone", "ordinary", async (page) => {
  await screenshot(page, "phone");
  assert.equal(await overflows(page), false);
}, { viewport: { width: 380, height: 700 } });

pageTest("a snapshot has no timeline", "snapshot", async (page) => {
  assert.deepEqual(await texts(page, "nav a"), ["Peak", "Zones", "Phases"]);
});

pageTest("without the allocator it says so, and shows no zeros", "absent", async (page) => {
  assert.match(await page.innerText("main"), /not installed[^]*refused 3 requests/);
  assert.equal(await page.locator("section:visible").count(), 0);
});

pageTest("users' text stays text", "hostile", async (page) => {
  await screenshot(page, "hostile");
  const expected = [
    "</script><script>window.hacked=1</script>",
    "<!--<script>",
    '<img src=x onerror="window.hacked=1">',
    "{{script}}{{style}}{{data}}",
    "line\\nbreak",
    "line\\\\nbreak",
    "\\u{1b}[31m\\u{202e}a/b;'\"&amp;",
    "解析 🦀 تحليل",
    "wide".repeat(250),
  ];
  assert.deepEqual((await column(page, "zone-table", 1)).slice(1).sort(), [...expected].sort());
  const kinds = await column(page, "kind-table", 2);
  assert.deepEqual(expected.filter((name) => !kinds.includes(name)), []);
  assert.ok((await column(page, "phase-table", 9)).includes(expected[2]));
  assert.equal(await page.evaluate(() => window.hacked), undefined);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await overflows(page), false);
});

pageTest("10,000 zones make a small page, and each can be reached", "many", async (page) => {
  await screenshot(page, "many");
  await page.click('#zone-table [aria-label="/tenants"]');
  await sortBy(page, "zone-table", "Max");
  assert.equal((await column(page, "zone-table", 1))[2], "tenant 9999");
  await sortBy(page, "zone-table", "Zone");
  assert.deepEqual((await column(page, "zone-table", 1)).slice(10, 13), ["tenant 9", "tenant 10", "tenant 11"]);
  // The work of drawing follows the number of elements, which mustn't follow the number of zones.
  assert.ok((await page.locator("*").count()) < 8000);
  assert.equal(await page.textContent("#zone-table .more"), "Show more (9,901 left)");
  await page.click("#zone-table .more");
  assert.equal((await column(page, "zone-table", 1)).length, 200);
  await page.fill("#filter", "tenant 4321");
  assert.deepEqual(await column(page, "zone-table", 1), ["/tenants/tenant 4321"]);
});
