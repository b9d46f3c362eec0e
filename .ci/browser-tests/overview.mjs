// The top of the page: its notices, the peak and the chart.

import assert from "node:assert/strict";
import { NARROW, isDark, overflows, pageTest, screenshot, texts } from "./support.mjs";

/** The test harness's own threads are no part of these tests. */
const sections = async (page) => (await texts(page, "nav a")).filter((name) => name !== "Threads");

pageTest("it opens on the holders at the peak", "ordinary", async (page) => {
  assert.deepEqual(await sections(page), ["Peak", "Leaks", "Flame graph", "Timeline", "Zones", "Phases", "Inputs", "Census"]);
  assert.equal(await page.textContent("#peak-size"), "16.0 MiB");
  assert.deepEqual(await texts(page, "#holders .path"), ["/load", "/index", "/index/sort", "/leak"]);
  assert.deepEqual((await texts(page, "#holders .amount")).slice(0, 4), ["8.0 MiB", "4.0 MiB", "3.0 MiB", "1.0 MiB"]);
  await screenshot(page, "light");
});

pageTest("its first lines answer the question", "full", async (page) => {
  assert.equal(await page.textContent("h1"), "Peak heap 683.6 KiB");
  // 515,000 of 700,000 bytes, and 400,000 of them from one line.
  const answer = "Largest part in /compile/parse (73.6%). Largest site app::parse src/parse.rs:42 (~390.6 KiB). ";
  assert.equal(await page.textContent("#answer"), answer);
  assert.equal(await page.textContent("#totals div"), "Peak resident size4.0 MiB");
  assert.equal(await page.locator(".notice:visible").count(), 0);
  await screenshot(page, "full");
});

pageTest("it says how the program ended", "killed", async (page) => {
  assert.deepEqual(await texts(page, ".notice:visible"), ["The program got signal 15."]);
});

pageTest("code in a notice is set as code", "exited", async (page) => {
  assert.deepEqual(await texts(page, ".notice:visible"), ["The program called exit."]);
  assert.deepEqual(await texts(page, "#notices code"), ["exit"]);
});

pageTest("the largest site is the line with the largest sum over all zones", "shared-line", async (page) => {
  assert.match(await page.textContent("#answer"), /Largest site app::parse src\/parse.rs:57 \(~439.5 KiB\)/);
});

pageTest("a page of one zone names it, and doesn't pass for the process", "one-zone", async (page) => {
  assert.equal(await page.textContent("h1"), "At the process's peak, zone /compile held 546.9 KiB");
  assert.match(await page.title(), /^\/compile/);
  assert.deepEqual(await texts(page, "#zone-table td:first-child"), ["/compile", "parse"]);
  assert.doesNotMatch(await page.innerText("main"), /whole process|no zone|resident/);
  await screenshot(page, "one-zone");
});

pageTest("each named holder has its own colour, and so have zones that stood high at other times", "holders", async (page) => {
  const colours = (list) =>
    page.locator(`${list} .swatch`).evaluateAll((all) => all.map((swatch) => getComputedStyle(swatch).backgroundColor));
  assert.deepEqual(await texts(page, "#holders .path"), [1, 2, 3, 4, 5, 6, 7, 8, 9].map((n) => `/holder ${n}`));
  assert.deepEqual((await texts(page, "#legend li")).slice(9), ["/a", "/b", "/c", "other zones"]);
  await screenshot(page, "holders");
  for (const _theme of ["light", "dark"]) {
    assert.equal(new Set(await colours("#holders")).size, 10);
    assert.equal(new Set(await colours("#legend")).size, 13);
    await page.click("#theme");
  }
});

pageTest("the chart marks the peak, reads out a sample and zooms", "ordinary", async (page) => {
  assert.equal(await page.textContent("#chart .mark text"), "peak 16.0 MiB");
  await page.locator("#chart").scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator("#chart svg").boundingBox();
  await page.mouse.move(x + width - 2, y + 100);
  assert.deepEqual((await texts(page, "#tip .path")).sort(), ["/index", "/leak"]);
  assert.equal(await page.locator("#tip .amount").first().textContent(), "5.0 MiB");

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

pageTest("the chart is read and zoomed by keyboard", "ordinary", async (page) => {
  const press = async (key) => (await page.keyboard.press(key), texts(page, "#tip div"));
  await page.focus("#chart svg");
  const first = await press("Home");
  assert.match(first[0], /^0.0 µs/);
  assert.notEqual((await press("ArrowRight"))[0], first[0]);
  assert.deepEqual(await press("ArrowLeft"), first);
  const last = await press("End");
  assert.match(last[0], /5.0 MiB$/);
  assert.deepEqual(await press("+"), last);
  assert.notEqual((await press("Home"))[0], first[0]);
  await press("Escape");
  assert.deepEqual(await press("Home"), first);
});

pageTest("it can be switched to dark", "ordinary", async (page) => {
  assert.equal(await isDark(page), false);
  await page.click("#theme");
  assert.equal(await isDark(page), true);
  await screenshot(page, "dark");
});

for (const name of ["ordinary", "full", "names", "hostile"]) {
  pageTest(`${name} fits 390 pixels`, name, async (page) => {
    await screenshot(page, `narrow-${name}`);
    assert.equal(await overflows(page), false);
  }, NARROW);
}

pageTest("a snapshot has no timeline", "snapshot", async (page) => {
  assert.deepEqual(await sections(page), ["Peak", "Flame graph", "Zones", "Phases", "Inputs"]);
});

pageTest("without the allocator it says so, and shows no zeros", "absent", async (page) => {
  assert.match(await page.innerText("main"), /not installed[^]*refused 3 requests/);
  assert.equal(await page.locator("section:visible").count(), 0);
});
