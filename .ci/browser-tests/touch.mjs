// The HTML report on a phone, by touch alone. Only Chromium can pretend to be one.

import assert from "node:assert/strict";
import { NARROW, box, isDark, overflows, pageTest, percent, screenshot, seen, texts } from "./support.mjs";

const PHONE = { ...NARROW, hasTouch: true, isMobile: true };

/** Draws a finger across an element, between two parts of its width. */
async function swipe(page, selector, from, to) {
  await page.locator(selector).scrollIntoViewIfNeeded();
  const { x, y, width, height } = await page.locator(selector).boundingBox();
  const session = await page.context().newCDPSession(page);
  const touch = (type, ...parts) =>
    session.send("Input.dispatchTouchEvent", { type, touchPoints: parts.map((part) => ({ x: x + part * width, y: y + height / 2 })) });
  await touch("touchStart", from);
  for (let step = 1; step <= 8; step++) await touch("touchMove", from + ((to - from) * step) / 8);
  // A finger that lifts while it moves starts a fling, and the next tap would only stop that.
  await page.waitForTimeout(200);
  await touch("touchEnd");
}

pageTest("a tap reads a sample, which stays, and a swipe zooms the chart", "ordinary", async (page) => {
  await page.tap("#chart svg", { position: { x: 335, y: 100 } });
  assert.deepEqual((await seen(page, "#tip .path")).sort(), ["/index", "/leak"]);
  await screenshot(page, "phone");
  await swipe(page, "#chart svg", 0.3, 0.8);
  await page.tap("#unzoom");
  await page.waitForSelector("#unzoom", { state: "hidden" });
}, PHONE);

pageTest("taps open a row and give exact bytes, and a swipe brings the figures to the names", "ordinary", async (page) => {
  await page.tap('#phase-table [aria-label="/load"]');
  await page.tap("#exact");
  assert.equal(await page.textContent("#phase-table .detail td:nth-child(5)"), "5,242,880 B");
  assert.equal(await overflows(page), false);
  await swipe(page, "#zone-table .scroll", 0.95, 0.05);
  await page.waitForFunction(() => document.querySelector("#zone-table .scroll").scrollLeft > 100);
  assert.equal((await seen(page, "#zone-table td:first-child"))[1], "load");
}, PHONE);

pageTest("a tap zooms the flame graph and names the line, in the dark that the system asks for", "full", async (page) => {
  assert.equal(await isDark(page), true);
  await box(page, "app::remember").tap();
  assert.equal(await percent(page, "app::remember"), 100);
  assert.equal((await texts(page, "#flame-detail > *"))[1], "src/serve.rs:19");
  await page.locator("#measures").getByText("Current").tap();
  await box(page, "whole process").tap();
  await screenshot(page, "phone-full");
  // 81,000 of 123,000 bytes.
  assert.equal(await percent(page, "app::remember"), 66);
}, { ...PHONE, colorScheme: "dark" });
