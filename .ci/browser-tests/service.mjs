// A service's report. The figures of the page "service" are those of tests/fixtures/report-v1-raw.json.

import assert from "node:assert/strict";
import { NARROW, box, boxes, column, overflows, pageTest, rows, screenshot, texts } from "./support.mjs";

pageTest("the requests in flight are listed, largest first", "busy", async (page) => {
  await page.click("#exact");
  assert.deepEqual(await rows(page, "in-flight-table"), [
    "In flight | Current | Max | Limit | Of limit | Time | Scope",
    "/upload | 40,000 B | 50,000 B |  |  | 5.0 ms | /acme",
    "/upload | 30,000 B | 30,000 B | 60,000 B | 50.0% | 5.0 ms | –",
  ]);
  await page.fill("#requests input", "acme");
  assert.deepEqual(await column(page, "in-flight-table", 2), ["40,000 B"]);
  assert.ok((await texts(page, "#totals div")).includes("Governor's limit536,870,912 B"));
});

pageTest("a zone's ended requests have percentiles, stops and a histogram", "service", async (page) => {
  await page.click("#ended-table .twist");
  // Three requests with 70,000 bytes in all: two up to 16 KiB, and one up to 64 KiB.
  assert.deepEqual((await rows(page, "ended-table")).map((row) => row.replace(/( \| )+$/, "")), [
    "Ended in | Requests | Mean peak | Median | 99th percentile | Stopped | Stopped by",
    "/upload | 3 | 22.8 KiB | ≤ 16.0 KiB | ≤ 64.0 KiB | 1 | own limit 1",
    "≤ 16.0 KiB | 2 · 66.7%",
    "≤ 64.0 KiB | 1 · 33.3%",
  ]);
  await screenshot(page, "service");
});

pageTest("a request past the histogram's last bound is not lost", "busy", async (page) => {
  assert.deepEqual(await column(page, "ended-table", 5), ["over all bounds"]);
});

pageTest("the program's own line leads, with what it called in a dependency beneath", "service", async (page) => {
  assert.match(await page.textContent("#answer"), /Largest site server::upload src\/upload.rs:12 \(39.1 KiB\)/);
  const called = "bytes::BytesMut::reserve bytes-1.9.0/src/bytes_mut.rs:600";
  assert.deepEqual((await rows(page, "site-table")).slice(1, 5).map((row) => row.split(" | ", 2).join()), [
    "server::upload src/upload.rs:12,39.1 KiB",
    `${called},39.1 KiB`,
    "server::upload src/upload.rs:20,29.3 KiB",
    `${called},29.3 KiB`,
  ]);
  await page.fill("#sites input", "bytes_mut");
  assert.equal((await column(page, "site-table", 1)).length, 4);
  await page.click("#sites-first");
  await box(page, "server::upload").click();
  assert.deepEqual(await boxes(page, ".call"), ["server::upload, 68.4 KiB"]);
});

pageTest("a raw report says so, and its stacks stay apart", "service", async (page) => {
  assert.match((await texts(page, "#notices .notice"))[1], /This report is raw[^]*0ddba11a/);
  assert.match(await page.textContent("#notices code"), /^heapzones show .*--debug-file/);
  const raw = (await column(page, "site-table", 1)).filter((name) => name.startsWith("(raw stack "));
  assert.equal(new Set(raw).size, 2);
  assert.deepEqual(await column(page, "leak-site-table", 1), [raw[0]]);
  assert.doesNotMatch(await page.textContent("#site-note"), /debug = /);
});

pageTest("it fits 390 pixels", "busy", async (page) => {
  await screenshot(page, "narrow-service");
  assert.equal(await overflows(page), false);
}, NARROW);
