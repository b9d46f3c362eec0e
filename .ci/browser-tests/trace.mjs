// The trace, as DevTools reads it. Its parser accepts anything, so these look at what it made of it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { analyzeEvents } from "@paulirish/trace_engine/analyze-trace.mjs";

/** Each thread's name, and the events that DevTools would draw on it. */
async function threadsOf(name) {
  const { traceEvents } = JSON.parse(readFileSync(join(process.env.REPORT_DIR, `${name}.json`), "utf8"));
  const { parsedTrace } = await analyzeEvents(traceEvents);
  const { processes, entryToNode } = parsedTrace.data.Renderer;
  assert.equal(processes.size, 1);
  return { threads: [...[...processes.values()][0].threads.values()], entryToNode };
}

test("runs are slices on their named threads, with labels and bytes", async () => {
  const { threads } = await threadsOf("ordinary");
  const { entries } = threads.find((thread) => thread.name === "loader");
  assert.deepEqual(
    entries.map(({ name, args }) => [name, args.label, args.max / 2 ** 20]),
    [["load", "a.csv", 1], ["load", "big.csv", 5], ["load", "c.csv", 2]],
  );
  // Each run sleeps for 4 ms, which gives the unit away.
  assert.ok(entries.every(({ dur }) => dur >= 4000));
});

test("slices nest, and pauses, generations and the peak are drawn", async () => {
  const { threads, entryToNode } = await threadsOf("ordinary");
  const named = (name) => threads.flatMap((thread) => thread.entries).filter((entry) => entry.name === name);
  assert.equal(entryToNode.get(named("sort")[0]).parent.entry, named("index")[0]);
  assert.equal(named("sweep").length, 16);
  assert.deepEqual(named("generation").map(({ args }) => args.generation), [...Array(16).keys()]);
  assert.equal(named("peak")[0].args.holders["/load"], 8 * 2 ** 20);
});

test("hostile names and 10,000 runs arrive whole", async () => {
  const runs = async (name) => (await threadsOf(name)).threads.flatMap((t) => t.entries).filter((e) => e.cat === "phase");
  const hostile = await runs("hostile");
  assert.equal(new Set(hostile.map(({ name }) => name)).size, 9);
  assert.ok(hostile.some(({ name, args }) => name === "line\nbreak" && args.label === name));
  assert.equal((await runs("many")).length, 10_000);
});
