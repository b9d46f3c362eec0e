// Every section but the timeline, and the start of the page.

const LISTED_HOLDERS = 9;
const ROWS_OPEN_AT_FIRST = 40;

function showPeak(zones) {
  const [root] = zones;
  byId("peak-size").textContent = size(root.max);
  const totals = [
    ["Still live", size(root.current)],
    ["Allocated in all", size(root.total)],
    ["Blocks", count(root.blocks)],
    ["Zones", count(zones.length - 1)],
  ];
  if (report.chart) totals.push(["Recorded", time(report.chart.times.at(-1))]);
  byId("totals").append(...totals.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));

  const holders = zones.filter((zone) => zone.own_at_peak > 0).sort((a, b) => b.own_at_peak - a.own_at_peak);
  const others = holders.length > LISTED_HOLDERS + 1 ? holders.splice(LISTED_HOLDERS) : [];
  const parts = holders.map((zone) => ({ zone, bytes: zone.own_at_peak, name: ownerText(zone.path) }));
  if (others.length) {
    const name = text(counted(others.length, "other zone"), "quiet");
    parts.push({ bytes: sum(others, (zone) => zone.own_at_peak), name });
  }
  for (const { zone, bytes, name } of parts) {
    const style = `flex-grow:${(1000 * bytes) / root.at_peak};background:${colour(zone)}`;
    byId("peak-bar").append(html("div", { style, title: `${name.title}: ${size(bytes)}` }));
    const amount = html("b", { title: counted(bytes, "byte") }, size(bytes));
    const part = html("span", { class: "share" }, share(bytes, root.at_peak));
    byId("holders").append(html("li", {}, swatch(zone), name, amount, part));
  }
}

/** Gives each zone its `parent` and `children`, and opens as many levels as fit on a screen. */
function linkTree(zones) {
  const ancestors = [];
  const perDepth = [];
  for (const zone of zones) {
    while (ancestors.length > 1 && ancestors.at(-1).depth >= zone.depth) ancestors.pop();
    zone.parent = ancestors.at(-1);
    zone.parent?.children.push(zone);
    zone.children = [];
    zone.level = ancestors.length;
    perDepth[zone.level] = (perDepth[zone.level] ?? 0) + 1;
    ancestors.push(zone);
  }
  let rows = 0;
  const closed = perDepth.findIndex((more) => (rows += more) > ROWS_OPEN_AT_FIRST);
  for (const zone of zones) zone.open = !zone.parent || closed < 0 || zone.level + 1 < closed;
}

function showZones(zones) {
  const [root] = zones;
  const query = () => byId("filter").value.toLowerCase();
  const nameCell = (zone) => {
    if (query()) return pathText(zone.path);
    const name = zone.parent ? text(zone.name) : text("whole process", "quiet");
    name.title = zone.path;
    const indent = `padding-left:min(${zone.level * 16}px, 60%)`;
    const dot = colours.has(zone) ? swatch(zone) : null;
    return html("div", { class: "cell", style: indent }, twist(zone, zone.children.length > 0, zone.path), name, dot);
  };
  const columns = [
    { title: "Zone", words: true, value: (zone) => (query() ? zone.path : zone.name), cell: nameCell },
    figure("At peak", "at_peak", size, "Held when the process was at its peak"),
    { title: "Share", value: (zone) => zone.at_peak, cell: (zone) => meter(zone.at_peak, root.at_peak) },
    figure("Own at peak", "own_at_peak", size, "Held at the peak, without descendants"),
    figure("Current", "current", size, "Still live"),
    figure("Max", "max", size, "The zone's own highest level, whenever that was"),
    figure("Total", "total", size, "Ever allocated"),
    figure("Blocks", "blocks", count, "Ever allocated"),
  ];
  const arrange = (compare) => {
    const wanted = query();
    if (wanted) return zones.filter((zone) => zone.path.toLowerCase().includes(wanted)).sort(compare);
    const rows = [];
    for (const stack = [root]; stack.length; ) {
      const zone = stack.pop();
      rows.push(zone);
      if (zone.open) for (const child of [...zone.children].sort(compare).reverse()) stack.push(child);
    }
    return rows;
  };
  byId("filter").oninput = table(byId("zone-table"), columns, "At peak", arrange);
}

function showPhases(zones) {
  for (const zone of zones) zone.inPhase = zone.parent && (zone.parent.inPhase || zone.parent.phase);
  const whole = sum(zones, (zone) => (zone.phase && !zone.inPhase ? zone.phase.time : 0));
  const phases = zones
    .filter((zone) => zone.phase)
    .map(({ path, phase }) => ({ ...phase, path, label: phase.worst[0]?.label }));
  const nameCell = (row) => {
    if (!row.detail) return html("div", { class: "cell" }, twist(row, row.worst.length > 0, row.path), pathText(row.path));
    const words = `#${row.rank}${row.size == null ? "" : `, of size ${count(row.size)}`}`;
    return html("div", { class: "cell" }, twist(row, false), text(words));
  };
  const columns = [
    { title: "Phase", words: true, value: (row) => row.path, cell: nameCell },
    figure("Runs", "runs", count),
    figure("Time", "time", time),
    { title: "Share", value: (row) => row.time, cell: (row) => (row.detail ? null : share(row.time, whole)) },
    figure("Run max", "max", size, "The most that one run held of its own blocks"),
    figure("Headroom", "max_net", size, "The most that one run raised the process's level"),
    figure("Abs. max", "absolute_max", size, "The process's highest level during a run"),
    figure("Retained", "retained", size, "Still held at the end of each run, added up"),
    { title: "Worst input", words: true, value: (row) => row.label ?? "", cell: (row) => pathText(row.label ?? "–") },
  ];
  const runs = (phase) => (phase.open ? phase.worst.map((run, at) => ({ ...run, rank: at + 1, detail: true })) : []);
  const arrange = (compare) => [...phases].sort(compare).flatMap((phase) => [phase, ...runs(phase)]);
  table(byId("phase-table"), columns, "Run max", arrange);
}

function ageBar(row) {
  const part = (bytes, age) =>
    html("i", {
      style: `width:${row.live ? (100 * bytes) / row.live : 0}%;opacity:${0.3 + age / 10}`,
      title: `age ${age}${age === 7 ? " or more" : ""}: ${size(bytes)}`,
    });
  return html("span", { class: "meter ages" }, ...row.ages.map(part));
}

function showCensus({ generation, kinds, sizes }) {
  byId("generation").textContent = `generation ${count(generation)}`;
  const zone = { title: "Zone", words: true, value: (row) => row.zone, cell: (row) => ownerText(row.zone) };
  const amounts = [
    figure("Live", "live", size),
    figure("Live blocks", "live_blocks", count),
    figure("Total", "total", size),
    figure("Total blocks", "total_blocks", count),
  ];
  const kindCell = (row) => {
    const hint = "Its oldest bytes rose in each of the last three generations";
    const badge = row.growing ? html("span", { class: "badge", title: hint }, "leak suspect") : null;
    return html("div", { class: "cell" }, row.kind == null ? text("no kind", "quiet") : text(row.kind), badge);
  };
  const kind = { title: "Kind", words: true, value: (row) => row.kind ?? "", cell: kindCell };
  const age = { title: "Age", hint: "Live bytes, from young (faint) to old", value: (row) => row.ages[7], cell: ageBar };
  const suspectsFirst = (compare) => [...kinds].sort((a, b) => b.growing - a.growing || compare(a, b));
  table(byId("kind-table"), [zone, kind, ...amounts, age], "Live", suspectsFirst, 25);
  const sizeClass = figure("Block size", "min_size", (min) => `${size(min)} to <${size(2 * min)}`.replaceAll(".0", ""));
  table(byId("size-table"), [zone, sizeClass, ...amounts], "Live", (compare) => [...sizes].sort(compare), 15);
}

function section(id, show, data) {
  byId(id).hidden = false;
  byId("nav").append(html("a", { href: `#${id}` }, byId(id).dataset.title));
  show(data);
}

function start() {
  const theme = document.documentElement.classList;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.onchange = () => theme.toggle("dark", prefersDark.matches);
  prefersDark.onchange();
  byId("theme").onclick = () => theme.toggle("dark");

  byId("not-installed").hidden = report.installed;
  byId("refused").hidden = !report.refused;
  byId("refused").textContent =
    `Past a limit: refused ${counted(report.refused, "request")} for a zone or kind. Their bytes are under (overflow).`;
  const { zones, chart, census } = report;
  if (!report.installed || !zones.length) return;

  linkTree(zones);
  section("peak", showPeak, zones);
  if (chart) section("timeline", showTimeline, chart);
  section("zones", showZones, zones);
  if (zones.some((zone) => zone.phase)) section("phases", showPhases, zones);
  if (census) section("census", showCensus, census);
  const uncounted = report.uncounted ? `, ${size(report.uncounted)} allocated in “uncounted”` : "";
  const accuracy = report.exact ? "Each max is exact." : "On several threads, a peak is within 64 KiB a thread.";
  byId("footer").textContent = `Not counted above: ${size(report.overhead)} used by heapzones${uncounted}. ${accuracy}`;
}

start();
