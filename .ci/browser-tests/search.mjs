// Searching the flame graph, and the boxes that stand for several small ones.

import assert from "node:assert/strict";
import { box, boxes, pageTest, percent, screenshot } from "./support.mjs";

/** What the search says, and then the names of the boxes that it marks. */
async function find(page, words) {
  await page.fill("#flame-search", words);
  return [await page.textContent("#flame-found"), ...(await boxes(page, ".found")).map((label) => label.split(",")[0])];
}

pageTest("a search marks boxes, and counts each byte once", "full", async (page) => {
  assert.deepEqual(await find(page, "PARSE "), ["Found in 502.9 KiB (73.6%).", "parse", "app::parse"]);
  await screenshot(page, "search");
  assert.deepEqual(await find(page, "parse.rs:57"), ["Found in ~97.7 KiB (14.3%).", "app::parse"]);
  assert.deepEqual(await find(page, "compile"), ["Found in 546.9 KiB (80.0%).", "compile"]);
  assert.deepEqual(await find(page, "(.*"), ["Nothing found."]);
  assert.deepEqual(await find(page, ""), [""]);
});

pageTest("20,000 stacks make few boxes, and a search counts those too narrow to draw", "many-stacks", async (page) => {
  assert.ok((await boxes(page)).length <= 5000);
  await page.fill("#flame-search", "step_14_1");
  // The stacks from 16,384 up: 3,616 of 25 bytes.
  assert.equal(await page.textContent("#flame-found"), "Found in ~88.3 KiB (12.9%).");
  assert.deepEqual(await boxes(page, ".found"), []);
  await box(page, "app::step_3_0").click();
  await box(page, "app::step_8_0").click();
  assert.notDeepEqual(await boxes(page, ".found"), []);
});

pageTest("a search finds what is shown, and nothing else", "deep", async (page) => {
  const found = ["Found in ~390.6 KiB (57.1%).", "<image::Image as core::convert::From<u8>>::from"];
  assert.deepEqual(await find(page, "Image::from"), found);
  assert.match(await page.textContent("#flame-boxes .found"), /^Image::from/);
  assert.deepEqual(await find(page, "image-1.0.0/src"), found);
  assert.deepEqual(await find(page, "index"), ["Nothing found."]);
  assert.deepEqual(await find(page, "no zone"), ["Found in 39.1 KiB (5.7%).", "(no zone)"]);
  await page.fill("#sites input", "index");
  assert.equal(await page.locator("#site-table tbody tr").count(), 0);
});

pageTest("the graph grows to a match that lies deeper than it shows", "deep", async (page) => {
  const isShown = async () => {
    const [match, view] = [await page.locator("#flame-boxes button").last().boundingBox(), await page.locator("#flame-view").boundingBox()];
    return match.y + match.height < view.y + view.height + 1;
  };
  assert.equal(await isShown(), false);
  await find(page, "Image::from");
  assert.equal(await isShown(), true);
});

pageTest("a search among thousands of small zones counts every match", "small-zones", async (page) => {
  assert.deepEqual(await find(page, "app::parse"), ["Found in ~488.3 KiB (100%)."]);
  // Tenants 12, 120 to 129 and 1200 to 1299.
  assert.deepEqual(await find(page, "tenant 12"), ["Found in 10.8 KiB (2.2%)."]);
  assert.deepEqual(await boxes(page, ".holds-match"), ["5,000 small zones, 488.3 KiB"]);
});

pageTest("small boxes merge into one, which opens step by step and leads to a match", "small-zones", async (page) => {
  assert.deepEqual(await boxes(page), ["whole process, 488.3 KiB", "5,000 small zones, 488.3 KiB"]);
  await find(page, "tenant 4321");
  await page.click("#flame-boxes .holds-match");
  assert.equal((await boxes(page, ".merged")).filter((label) => label === "500 small zones, 48.8 KiB").length, 10);
  await screenshot(page, "merged");
  await page.click("#flame-boxes .holds-match");
  await page.click("#flame-boxes .holds-match");
  await page.click("#flame-boxes .found");
  assert.equal(await percent(page, "tenant 4321"), 100);
  await box(page, "whole process").click();
  for (const key of ["ArrowDown", "Enter", "ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  assert.deepEqual(await boxes(page, ":focus"), ["500 small zones, 48.8 KiB"]);
});
