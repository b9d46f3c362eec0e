// The report's data, and the pieces that every section is made of.
// Users' text reaches the page only as text nodes and attribute values, never as markup.

const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child != null));
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const sum = (items, value) => items.reduce((all, item) => all + value(item), 0);
const largestBy = (items, value) => items.reduce((best, item) => (value(item) > value(best) ? item : best), items[0]);
/** The items in lists, one for each `key`. */
function groupsOf(items, key) {
  const groups = new Map();
  for (const item of items) groups.get(key(item))?.push(item) ?? groups.set(key(item), [item]);
  return [...groups.values()];
}

const grouped = new Intl.NumberFormat("en-US");
const count = (n) => grouped.format(n);
const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; bytes >= 1023.95 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

/** The unit that suits a time, as [seconds in it, name]. */
function timeUnit(seconds) {
  if (seconds >= 36000) return [3600, "h"];
  if (seconds >= 600) return [60, "min"];
  if (seconds >= 1) return [1, "s"];
  return seconds >= 1e-3 ? [1e-3, "ms"] : [1e-6, "µs"];
}

function time(seconds) {
  const [unit, name] = timeUnit(seconds);
  return `${(seconds / unit).toFixed(name === "s" ? 2 : 1)} ${name}`;
}

function share(part, whole) {
  if (!whole) return "–";
  if (part === 0 || part === whole) return part ? "100%" : "0%";
  const percent = (100 * part) / whole;
  if (percent < 0.05) return "<0.1%";
  return `${(part < whole ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

const isPressed = (id) => byId(id).getAttribute("aria-pressed") === "true";

/** Makes a button a switch, if it isn't one yet, and has it call `changed` with each new state. */
function onSwitch(id, changed) {
  byId(id).onclick ??= () => byId(id).setAttribute("aria-pressed", !isPressed(id));
  byId(id).addEventListener("click", () => changed(isPressed(id)));
}

/** Runs the action for the event's key, and tells whether there was one. The browser keeps its shortcuts. */
function onKey(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return false;
  event.preventDefault();
  actions[event.key]();
  return true;
}

/** Bytes that follow the switch "Exact bytes". An estimate starts with `~`, and is never exact. */
function amount(bytes, isEstimate = false) {
  if (isEstimate && bytes) return html("span", { class: "amount", title: "An estimate" }, `~${size(bytes)}`);
  return writeAmount(html("span", { class: "amount", "data-bytes": bytes, title: counted(bytes, "byte") }));
}

function writeAmount(node) {
  const bytes = Number(node.dataset.bytes);
  node.textContent = isPressed("exact") ? `${count(bytes)} B` : size(bytes);
  return node;
}

const badge = (words) => html("span", { class: "badge" }, words);

/** The zone that the page is limited to, as by `heapzones show --zone`. Otherwise it shows the whole process. */
const onlyZone = report.zones[0]?.depth > 0 ? report.zones[0] : null;

const zoneAt = new Map(report.zones.map((zone) => [zone.path, zone]));
const colours = new Map(report.featured.map((row, place) => [report.zones[row], `var(--c${place})`]));
const colour = (zone) => colours.get(zone) ?? "var(--rest)";
const swatch = (zone) => html("span", { class: "swatch", style: `background:${colour(zone)}` });

function meter(part, whole) {
  const bar = html("i", { style: `width:${whole ? Math.min(100, (100 * part) / whole) : 0}%` });
  return html("span", {}, share(part, whole), html("span", { class: "meter" }, bar));
}

/** Calls `redraw` when the element's width changes. A phone also resizes its window while it scrolls. */
function onNewWidth(element, redraw) {
  let width = element.clientWidth;
  addEventListener("resize", () => {
    if (width !== element.clientWidth) redraw();
    width = element.clientWidth;
  });
}
