// Runs the guest as WebAssembly: node run.mjs heapzones_guest.wasm
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

const { instance } = await WebAssembly.instantiate(await readFile(process.argv[2]));
const guest = instance.exports;

assert.equal(guest.guest_touch(100), 100n);

// More than 4 GiB in total, where a word has 32 bits.
const MIB = 1 << 20;
for (let round = 1n; round <= 5000n; round++) {
  assert.equal(guest.guest_churn(MIB), round * BigInt(MIB));
}

const start = guest.guest_report();
const bytes = new Uint8Array(guest.memory.buffer, start);
const text = new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
console.log(text);
assert.match(text, /^current=100 max=400 total=400 nanos=0\n/);
assert.match(text, /churn .* 4\.9 GiB/);
assert.match(text, /parse .* 400 B/);
assert.match(text, /resident +unknown/);
