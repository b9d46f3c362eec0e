// Opens the pages that tests/timeline/pages.rs wrote, in the browser that $ENGINE names.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

const { REPORT_DIR, ENGINE, CHROMIUM, FIREFOX } = process.env;
const launch = {
  chromium: () => chromium.launch({ executablePath: CHROMIUM }),
  // This channel drives Firefox as it is released, through WebDriver BiDi.
  firefox: () => firefox.launch({ channel: "moz-firefox", executablePath: FIREFOX }),
};
const browser = await launch[ENGINE]();
after(() => browser.close());

export const NARROW = { viewport: { width: 390, height: 760 } };

/** A test of one page, which also fails on any script error or request. */
export function pageTest(title, name, check, options = {}) {
  test(`${ENGINE}: ${title}`, async () => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
    page.setDefaultTimeout(20_000);
    const url = pathToFileURL(join(REPORT_DIR, `${name}.html`)).href;
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => faults.push(message.text()));
    page.on("request", (request) => [url, "data:,"].includes(request.url()) || faults.push(request.url()));
    try {
      await page.goto(url);
      await check(page);
    } finally {
      await page.close();
      assert.deepEqual(faults, []);
    }
  });
}

export const texts = (page, selector) => page.locator(selector).allTextContents();
export const column = (page, table, place) => texts(page, `#${table} tbody td:nth-child(${place})`);
export const sortBy = (page, table, name) => page.locator(`#${table} th`).getByText(name, { exact: true }).click();
export const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
export const isDark = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
export const screenshot = (page, name) => page.screenshot({ path: join(REPORT_DIR, `${name}-${ENGINE}.png`), fullPage: true });

/** A table's rows with the headings first, each as its cells between bars. */
export const rows = (page, table) =>
  page.locator(`#${table} tr`).evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent).join(" | ")));

/** Each element's characters that are drawn inside it and inside the window. */
export const seen = (page, selector) =>
  page.locator(selector).evaluateAll((elements) =>
    elements.map((element) => {
      const frame = element.getBoundingClientRect();
      const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
      const range = document.createRange();
      let words = "";
      for (let node; (node = walker.nextNode()); ) {
        for (let at = 0; at < node.length; at++) {
          range.setStart(node, at);
          range.setEnd(node, at + 1);
          const { left, right, width } = range.getBoundingClientRect();
          const isInside = left >= Math.max(0, frame.left - 1) && right <= Math.min(innerWidth, frame.right + 1);
          if (width > 1 && isInside) words += node.data[at];
        }
      }
      return words;
    }),
  );

/** The flame graph's boxes, as a screen reader has them. */
export const boxes = (page, selector = "button") =>
  page.locator(`#flame-boxes ${selector}`).evaluateAll((all) => all.map((box) => box.getAttribute("aria-label")));
export const box = (page, name) => page.locator(`#flame-boxes [aria-label^="${name},"]`).first();

/** A box's part of the flame graph's width, in whole percent. */
export async function percent(page, name) {
  const [part, whole] = [await box(page, name).boundingBox(), await page.locator("#flame-boxes").boundingBox()];
  return Math.round((100 * part.width) / whole.width);
}
