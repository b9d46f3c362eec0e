// The tables. The figures of the page "full" are those of tests/fixtures/report-v1-full.json.

import assert from "node:assert/strict";
import { NARROW, column, pageTest, rows, screenshot, sortBy, texts } from "./support.mjs";

pageTest("the tree sorts among siblings, folds and filters", "ordinary", async (page) => {
  const names = async () => (await column(page, "zone-table", 1)).slice(1, -1);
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

pageTest("what is in no zone has a row, which the filters find", "full", async (page) => {
  const outside = "(no zone) | 39.1 KiB | 5.7% | 39.1 KiB | 2.9 KiB |  | 48.8 KiB | 50";
  assert.equal((await rows(page, "zone-table")).at(-1), outside);
  await page.fill("#filter", "no zone");
  assert.deepEqual((await rows(page, "zone-table")).slice(1), [outside]);
  await page.fill("#sites input", "no zone");
  assert.deepEqual(await column(page, "site-table", 8), ["(no zone)"]);
});

for (const [where, options] of [["a desktop", {}], ["390 pixels", NARROW]]) {
  pageTest(`a long table's headings stay in view on ${where}`, "many", async (page) => {
    await page.locator("#phase-table tbody tr").nth(45).locator("td").first().evaluate((cell) => cell.scrollIntoView({ block: "end" }));
    const isOnTop = (heading) => {
      const { left, top, height } = heading.getBoundingClientRect();
      return heading.contains(document.elementFromPoint(left + 10, top + height / 2));
    };
    assert.equal(await page.locator("#phase-table th").first().evaluate(isOnTop), true);
  }, options);

  pageTest(`a run's input is under its name only if its column may be out of view, on ${where}`, "ordinary", async (page) => {
    await page.click('#phase-table [aria-label="/load"]');
    const aside = (cell) => getComputedStyle(cell, "::after").content;
    const content = await page.locator("#phase-table .detail td").first().evaluate(aside);
    // Firefox leaves `attr` as it is written.
    assert.match(content, options === NARROW ? /big\.csv|attr/ : /^none$/);
    assert.equal(await page.getAttribute("#phase-table .detail td", "data-aside"), "big.csv");
  }, options);
}

pageTest("an open stack follows the switch for all frames", "full", async (page) => {
  await page.locator("#site-table .twist").first().click();
  for (const frames of [3, 2]) {
    await page.click("#library-frames");
    assert.equal(await page.locator("#site-table .stack li").count(), frames);
  }
});

pageTest("a phase opens on its worst inputs, and the census names the leak", "ordinary", async (page) => {
  await page.click('#phase-table [aria-label="/load"]');
  assert.deepEqual(await texts(page, "#phase-table .detail td:last-child"), ["big.csv", "c.csv", "a.csv"]);
  assert.ok((await column(page, "kind-table", 2)).includes("Sessionleak suspect"));
  await screenshot(page, "opened");
});

pageTest("a row opens while text is selected", "ordinary", async (page) => {
  for (const selected of ["h1", "#phase-table tbody td"]) {
    await page.locator(selected).first().selectText();
    await page.click('#phase-table [aria-label="/load"]');
    assert.equal(await page.locator("#phase-table .detail").count(), 3);
    await page.click('#phase-table [aria-label="/load"]');
  }
});

pageTest("exact bytes are a key away, also in rows that are drawn later", "ordinary", async (page) => {
  await page.focus("#exact");
  await page.keyboard.press("Enter");
  assert.equal(await page.textContent("#holders .amount"), "8,388,608 B");
  await page.focus('#phase-table [aria-label="/load"]');
  await page.keyboard.press("Space");
  assert.deepEqual(await texts(page, "#phase-table .detail td:nth-child(5)"), ["5,242,880 B", "2,097,152 B", "1,048,576 B"]);
});

pageTest("phases show demand, and the runs that panicked", "full", async (page) => {
  await page.click('#phase-table [aria-label="/compile/parse"]');
  await page.click("#exact");
  assert.deepEqual(await rows(page, "phase-table"), [
    "Phase | Runs | Time | % time | Run max | Demand | Growth | Process peak | Avg. kept | Worst input",
    "/compile/parse | 2 | 1.50 s | 100% | 500,000 B | 450,000 B | 480,000 B | 700,000 B | 10,000 B | src/größe.rs",
    "#1, of size 12,000 |  | 1.00 s |  | 500,000 B | 450,000 B | 480,000 B | 700,000 B | 15,000 B | src/größe.rs",
    "#2 |  | 500.0 ms |  | 250,000 B | 250,000 B | 246,000 B | 420,000 B | 5,000 B | –panicked",
  ]);
});

pageTest("parallel phases take no more than all of the time", "parallel", async (page) => {
  assert.deepEqual(await column(page, "phase-table", 4), ["100%", "100%"]);
});

pageTest("a phase's growth is capped at the process's peak", "killed", async (page) => {
  assert.deepEqual(await column(page, "phase-table", 7), ["683.6 KiB"]);
});

pageTest("inputs, open runs, arenas, scopes, threads and failures each have a table", "full", async (page) => {
  await page.click("#exact");
  const expected = {
    input: ["Input | Runs | Demand | Total | Blocks | Phase", "src/größe.rs | 1 | 450,000 B | 600,000 B | 600 | /compile/parse"],
    running: ["Running | Time | Current | Max | Demand | Input", "/compile | 2.50 s | 30,000 B | 560,000 B | 510,000 B | src/main.rs"],
    arena: [
      "Arena | Used | Max used | Reserved | Max reserved | Total used",
      "syntax | 1,000 B | 150,000 B | 16,384 B | 200,000 B | 160,000 B",
    ],
    scope: [
      "Scope | Current | Max | Total | Blocks | Budget",
      "/acme | 80,000 B | 95,000 B | 150,000 B | 160 | 1,048,576 B",
      "/acme/query | 30,000 B | 40,000 B | 50,000 B | 20 | 65,536 B",
      "/acme/query | 10,000 B | 45,000 B | 60,000 B | 30 | 65,536 B",
      "/globex | 9,000 B | 15,000 B | 40,000 B | 45 | ",
    ],
    thread: [
      "Thread | Allocated | Blocks | Freed | Blocks",
      "main #1 | 1,050,000 B | 1,150 | 1,017,000 B | 1,110",
      "thread #2 | 200,000 B | 210 | 110,000 B | 177",
    ],
    failure: [
      "Failed in | Size | Refused by | Scope | Input",
      "/GET /索引 | 2,000,000 B | budget of 1,048,576 B | /acme | –",
      "/compile/parse | 1,099,511,627,776 B | the allocator | – | src/größe.rs",
    ],
  };
  for (const [name, lines] of Object.entries(expected)) assert.deepEqual(await rows(page, `${name}-table`), lines);
  assert.match(await page.textContent("#left-out"), /3 runs/);
});

pageTest("a running service's own figures reach each of those tables", "live", async (page) => {
  await page.click("#exact");
  const first = async (table) => (await rows(page, `${table}-table`))[1];
  assert.equal(await first("failure"), "/query | 3,145,728 B | budget of 8,388,608 B | /acme | q7.sql");
  assert.match(await first("running"), /^\/query \| .* \| 6,291,456 B \| 6,291,456 B \| 6,288,360 B \| q7.sql$/);
  assert.equal(await first("arena"), "plans | 1,000 B | 1,000 B | 4,096 B | 4,096 B | 1,000 B");
  assert.equal(await first("scope"), "/acme | 6,291,456 B | 6,291,456 B | 6,291,456 B | 2 | 8,388,608 B");
  assert.match(await first("thread"), /^worker #\d+ \| 6,29\d,\d+ B/);
  assert.match(await first("site"), /column.*pages\.rs:\d+.* 6,291,456 B/);
  await screenshot(page, "live");
});

pageTest("sites are lines of the program, marked as estimates, and open on their callers", "full", async (page) => {
  assert.deepEqual((await rows(page, "site-table")).slice(0, 3), [
    "Site | At peak | Current | Total | Blocks | Temporary | Temp. blocks | Zone",
    "app::parse src/parse.rs:42 | ~390.6 KiB | ~11.7 KiB | ~488.3 KiB | ~500 | 0 B | 0 | /compile/parse",
    "app::parse src/parse.rs:57 | ~97.7 KiB | ~3.9 KiB | ~293.0 KiB | ~300 | ~146.5 KiB | ~150 | /compile/parse",
  ]);
  assert.match(await page.textContent("#site-note"), /estimates from 310 samples.* 1 sample without frames\.$/);
  await page.locator("#site-table .twist").first().click();
  assert.deepEqual(await texts(page, "#site-table .stack li"), ["app::parse src/parse.rs:42", "app::main src/main.rs:7"]);
  await page.fill("#sites input", "serve.rs:19");
  assert.deepEqual(await column(page, "site-table", 8), ["/GET /索引"]);
});

pageTest("without debug information it says how to get lines", "no-lines", async (page) => {
  assert.equal((await rows(page, "site-table"))[1].split(" | ", 2).join(), "app::parse,~488.3 KiB");
  assert.match(await page.textContent("#site-note"), /debug = "limited"/);
});

pageTest("leak suspects are named by line and by kind", "full", async (page) => {
  const [, ...lines] = await rows(page, "leak-site-table");
  assert.deepEqual(lines, ["app::remember src/serve.rs:19 | ~87.9 KiB | ~79.1 KiB | ~30 | /GET /索引"]);
  assert.deepEqual(await column(page, "leak-kind-table", 1), ["Session"]);
});

pageTest("a kind opens on its ages", "full", async (page) => {
  await page.locator("#kind-table .twist").first().click();
  assert.deepEqual(await texts(page, "#kind-table .detail"), ["age 08.8 KiB", "age 7 or more79.1 KiB"]);
});

pageTest("10,000 zones make a small page, and each can be reached", "many", async (page) => {
  await screenshot(page, "many");
  await page.click('#zone-table [aria-label="/tenants"]');
  await sortBy(page, "zone-table", "Max");
  assert.equal((await column(page, "zone-table", 1))[2], "tenant 9999");
  await sortBy(page, "zone-table", "Zone");
  assert.deepEqual((await column(page, "zone-table", 1)).slice(10, 13), ["tenant 9", "tenant 10", "tenant 11"]);
  // The work of drawing follows the number of elements, which mustn't follow the number of zones.
  assert.ok((await page.locator("*").count()) < 10_000);
  assert.equal(await page.textContent("#zone-table .more"), "Show more (9,902 left)");
  await page.click("#zone-table .more");
  assert.equal((await column(page, "zone-table", 1)).length, 200);
  await page.fill("#filter", "tenant 4321");
  assert.deepEqual(await column(page, "zone-table", 1), ["/tenants/tenant 4321"]);
});

pageTest("10,000 phases have a filter, and more rows cost only themselves", "many", async (page) => {
  const first = await page.locator("#phase-table tbody tr").first().elementHandle();
  for (const shown of [150, 250, 350, 450]) {
    await page.click("#phase-table .more");
    assert.equal(await page.locator("#phase-table tbody tr").count(), shown);
  }
  assert.ok(await first.evaluate((row) => row.isConnected), "the rows that were there are not drawn again");
  await page.fill("#phases input", "tenant 4321");
  assert.deepEqual(await column(page, "phase-table", 1), ["/tenants/tenant 4321"]);
});
