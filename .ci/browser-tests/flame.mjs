// The flame graph. The figures of the page "full" are those of tests/fixtures/report-v1-full.json.

import assert from "node:assert/strict";
import { box, boxes, pageTest, percent, texts } from "./support.mjs";

const measure = (page, name) => page.locator("#measures").getByText(name, { exact: true }).click();
const focused = async (page) => (await boxes(page, ":focus"))[0].split(",")[0];
const calls = async (page) => (await boxes(page, ":is(.call, .library)")).map((label) => label.split(",")[0]);

pageTest("zones are exact, and the calls under them are estimates", "full", async (page) => {
  assert.deepEqual(await boxes(page), [
    "whole process, 683.6 KiB",
    ...["compile, 546.9 KiB", "GET /索引, 97.7 KiB", "(no zone), 39.1 KiB"],
    ...["parse, 502.9 KiB", "app::remember, about 87.9 KiB", "app::reply, about 29.3 KiB"],
    "app::main, about 488.3 KiB",
    "app::parse, about 488.3 KiB",
  ]);
  assert.equal(await percent(page, "compile"), 80);
  // Its zone has 100,000 bytes, and estimates of 90,000 and 30,000, which must fit in it.
  await box(page, "GET /索引").click();
  assert.deepEqual([await percent(page, "app::remember"), await percent(page, "app::reply")], [75, 25]);
});

pageTest("nothing is marked as an estimate if every block was taken", "killed", async (page) => {
  assert.equal((await boxes(page)).at(-1), "app::parse, 488.3 KiB");
  assert.doesNotMatch(await page.innerText("main"), /~/);
});

pageTest("it shows the peak, current, total and temporary bytes", "full", async (page) => {
  const expected = {
    Current: ["120.1 KiB", "about 15.6 KiB"],
    Total: ["1.2 MiB", "about 781.3 KiB"],
    Temporary: ["about 154.3 KiB", "about 146.5 KiB"],
    "At peak": ["683.6 KiB", "about 488.3 KiB"],
  };
  for (const [name, [whole, parse]] of Object.entries(expected)) {
    await measure(page, name);
    const all = await boxes(page);
    assert.deepEqual([all[0], all.at(-1)], [`whole process, ${whole}`, `app::parse, ${parse}`]);
  }
});

pageTest("pointing names a function's lines, and a click zooms until one above undoes it", "full", async (page) => {
  await box(page, "app::parse").hover();
  const detail = ["app::parse~488.3 KiB~71.4%", "src/parse.rs:42 ~390.6 KiB, line 57 ~97.7 KiB"];
  assert.deepEqual(await texts(page, "#flame-detail > *"), detail);
  await box(page, "app::main").click();
  assert.equal(await percent(page, "app::parse"), 100);
  await measure(page, "Total");
  assert.deepEqual(await calls(page), ["app::main", "app::parse"], "the zoom stays");
  await box(page, "whole process").click();
  assert.equal(await percent(page, "app::parse"), 64);
});

pageTest("the stacks can be turned round, and the library's frames shown", "full", async (page) => {
  await box(page, "parse").click();
  await page.click("#library-frames");
  assert.deepEqual(await calls(page), ["app::main", "app::parse", "alloc::raw_vec::finish_grow"]);
  await page.click("#library-frames");
  await page.click("#sites-first");
  assert.deepEqual(await calls(page), ["app::parse", "app::main"]);
});

pageTest("it is one stop of the Tab key, and the arrows, Enter and Escape do the rest", "full", async (page) => {
  const press = async (key) => (await page.keyboard.press(key), focused(page));
  await page.focus("#flame-search");
  assert.equal(await press("Tab"), "whole process");
  assert.equal(await press("ArrowDown"), "compile");
  assert.equal(await press("ArrowLeft"), "compile");
  assert.equal(await press("ArrowRight"), "GET /索引");
  assert.equal(await press("ArrowDown"), "app::remember");
  assert.match(await page.textContent("#flame-detail"), /src\/serve.rs:19/);
  assert.equal(await press("Enter"), "app::remember");
  assert.equal(await percent(page, "app::remember"), 100);
  assert.equal(await press("ArrowUp"), "GET /索引");
  assert.equal(await press("Escape"), "whole process");
  assert.equal(await percent(page, "compile"), 80);
  await page.keyboard.press("Tab");
  assert.deepEqual(await boxes(page, ":focus"), []);
});

pageTest("without stacks it shows the zones, and says how to get the calls", "ordinary", async (page) => {
  assert.deepEqual(await texts(page, "#measures button"), ["At peak", "Current", "Total"]);
  assert.deepEqual([await percent(page, "load"), await percent(page, "sort")], [50, 19]);
  assert.match(await page.textContent("#flame-note"), /HEAPZONES=stacks/);
});

pageTest("real stacks start at the program's own code, and a generic function is one box", "live", async (page) => {
  const held = (await boxes(page)).filter((label) => label.endsWith(" MiB"));
  assert.deepEqual(held.slice(1).map((label) => label.replace(/.*::(?=[a-z])/, "")), [
    "query, 6.0 MiB",
    "live::{{closure}}, 6.0 MiB",
    "read_rows, 6.0 MiB",
    "column, 6.0 MiB",
  ]);
  await page.locator('#flame-boxes [aria-label*="column,"]').hover();
  assert.match(await page.textContent("#flame-detail"), /pages\.rs:\d+$/);
});
