// Users' names: long ones, ones with slashes, and ones that look like markup.

import assert from "node:assert/strict";
import { NARROW, column, overflows, pageTest, screenshot, seen } from "./support.mjs";

const ZONE = "my_company_query_engine::physical_plan::operators::hash::";
const LABEL = "C:\\Users\\someone\\Documents\\projects\\engine\\tests\\data\\build.sql";

for (const [where, options] of [["a desktop", {}], ["390 pixels", NARROW]]) {
  pageTest(`the ends of long names are seen on ${where}`, "names", async (page) => {
    const firstTwo = async (selector) => {
      await page.locator(selector).first().scrollIntoViewIfNeeded();
      return (await seen(page, selector)).slice(0, 2);
    };
    const ends = async (selector) => (await firstTwo(selector)).map((words) => words.split(/::|<|\\/).at(-1));
    assert.deepEqual(await firstTwo("#holders .path"), [`/${ZONE}build`, `/${ZONE}probe`]);
    assert.deepEqual(await firstTwo("#zone-table tr + tr td:first-child"), [`${ZONE}build`, `${ZONE}probe`]);
    assert.deepEqual((await firstTwo("#flame-boxes .zone + .zone .name")).map((words) => words.slice(-5)), ["build", "probe"]);
    assert.deepEqual(await ends("#kind-table td:nth-child(2)"), ["build>", "probe>"]);
    assert.deepEqual(await ends("#phase-table td:last-child"), ["build.sql", "probe.sql"]);
    assert.ok((await seen(page, "#zone-table td:first-child")).some((name) => /^level ?11$/.test(name)));
  }, options);
}

pageTest("names stay in view while the figures scroll", "ordinary", async (page) => {
  await page.locator("#zone-table th").last().scrollIntoViewIfNeeded();
  assert.equal((await seen(page, "#zone-table th")).at(-1), "Blocks");
  assert.deepEqual((await seen(page, "#zone-table td:first-child")).slice(1, -1), ["load", "index", "sort", "leak", "churn"]);
}, NARROW);

pageTest("what is cut from a name can be shown", "names", async (page) => {
  await screenshot(page, "names");
  const label = async () => (await seen(page, "#phase-table td:last-child"))[0];
  assert.equal(await label(), "\\engine\\tests\\data\\build.sql");
  await page.click("#whole");
  assert.equal(await label(), LABEL);
});

pageTest("a copied path is the path, whole and on one line", "names", async (page) => {
  const copy = async (selector) => {
    await page.locator(selector).first().selectText();
    return page.evaluate(() => getSelection().toString());
  };
  assert.equal(await copy("#holders .path"), `/${ZONE}build`);
  assert.equal(await copy("#phase-table td:last-child .text"), LABEL);
});

pageTest("the filter takes a name as it is typed", "names", async (page) => {
  const find = async (words) => (await page.fill("#filter", words), column(page, "zone-table", 1));
  const route = ["/GET /api/users", "/GET /api/users/parse"];
  assert.deepEqual(await find("/api/users"), route);
  assert.deepEqual(await find("/GET \\/api\\/users"), route);
  assert.deepEqual(await find("parse "), route.slice(1));
});

for (const [where, options] of [["a desktop", {}], ["390 pixels", NARROW]]) {
  pageTest(`right-to-left names read from the right in the boxes on ${where}`, "right-to-left", async (page) => {
    await screenshot(page, `right-to-left-${options === NARROW ? "narrow" : "wide"}`);
    const letterEdges = (name) => {
      const [range, walker, edges] = [document.createRange(), document.createTreeWalker(name, NodeFilter.SHOW_TEXT), []];
      for (let node; (node = walker.nextNode()); ) {
        for (let at = 0; at < node.length; at++) {
          range.setStart(node, at);
          range.setEnd(node, at + 1);
          edges.push(range.getBoundingClientRect().right);
        }
      }
      return edges;
    };
    for (const start of ["ניתוח", "تحليل"]) {
      const edges = await page.locator(`#flame-boxes [aria-label^="${start}"] .name`).evaluate(letterEdges);
      assert.ok(edges.length >= 5);
      assert.deepEqual(edges, [...edges].sort((a, b) => b - a));
    }
  }, options);
}

pageTest("users' text stays text", "hostile", async (page) => {
  await screenshot(page, "hostile");
  const expected = [
    "</script><script>window.hacked=1</script>",
    "<!--<script>",
    '<img src=x onerror="window.hacked=1">',
    "{{script}}{{style}}{{data}}",
    "line\\nbreak",
    "line\\nbreak",
    "\\u{1b}[31m\\u{202e}a/b;'\"&amp;",
    "解析 🦀 تحليل",
    "wide".repeat(250),
  ];
  assert.deepEqual((await column(page, "zone-table", 1)).slice(1, -1).sort(), [...expected].sort());
  const kinds = await column(page, "kind-table", 2);
  assert.deepEqual(expected.filter((name) => !kinds.includes(name)), []);
  assert.ok((await column(page, "phase-table", 9)).includes(expected[2]));
  assert.equal(await page.evaluate(() => window.hacked), undefined);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await overflows(page), false);
});

pageTest("so does that of frames, arenas, runs, scopes, threads and failures", "hostile-lists", async (page) => {
  const words = '</script><script>window.hacked=1</script><!--<script><img src=x onerror="window.hacked=1">';
  await page.fill("#flame-search", "hacked");
  await page.locator("#flame-boxes .found").click();
  for (const id of ["peak", "flame-detail", "sites", "arenas", "running", "scopes", "threads", "failures", "inputs"]) {
    assert.ok((await page.textContent(`#${id}`)).includes(words), id);
  }
  assert.equal(await page.evaluate(() => window.hacked), undefined);
  assert.equal(await page.locator("img").count(), 0);
});
