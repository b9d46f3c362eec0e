// The holders at the peak, and the tree of zones.

const LISTED_HOLDERS = 9;
const ROWS_OPEN_AT_FIRST = 40;

/** The opening line: where most of the peak was. */
function answer(root, holder) {
  const parts = [];
  if (holder) {
    const where = holder === root ? "no zone" : pathText(holder.path);
    parts.push("Largest part in ", html("b", {}, where), ` (${share(holder.own_at_peak, root.at_peak)}). `);
  }
  const site = largestBy(sites, (site) => site.at_peak);
  if (site?.at_peak && site.frame) {
    parts.push("Largest site ", html("b", {}, frameText(site.frame)), " (", amount(site.at_peak, areEstimates), "). ");
  }
  return parts;
}

function showPeak(zones) {
  const [root] = zones;
  byId("peak-size").append(amount(root.max));
  const totals = [
    ["Peak resident size", report.peak_resident == null ? null : amount(report.peak_resident)],
    ["Still live", amount(root.current)],
    ["Allocated in all", amount(root.total)],
    ["Blocks", count(root.blocks)],
    ["Recorded", report.chart && time(report.chart.times.at(-1))],
  ];
  for (const [name, value] of totals) {
    if (value != null) byId("totals").append(html("div", {}, html("dt", {}, name), html("dd", {}, value)));
  }

  const holders = zones.filter((zone) => zone.own_at_peak > 0).sort((a, b) => b.own_at_peak - a.own_at_peak);
  byId("answer").append(...answer(root, holders[0]));
  const others = holders.length > LISTED_HOLDERS + 1 ? holders.splice(LISTED_HOLDERS) : [];
  const parts = holders.map((zone) => ({ zone, bytes: zone.own_at_peak, name: ownerText(zone.path) }));
  if (others.length) {
    parts.push({ bytes: sum(others, (zone) => zone.own_at_peak), name: quiet(counted(others.length, "other zone")) });
  }
  for (const { zone, bytes, name } of parts) {
    const style = `flex-grow:${(1000 * bytes) / root.at_peak};background:${colour(zone)}`;
    byId("peak-bar").append(html("div", { style, title: `${name.textContent}: ${size(bytes)}` }));
    const part = html("span", { class: "share" }, share(bytes, root.at_peak));
    byId("holders").append(html("li", {}, swatch(zone), name, amount(bytes), part));
  }
}

/** Gives each zone its `name`, `parent` and `children`, and opens as many levels as fit on a screen. */
function linkTree(zones) {
  const ancestors = [];
  const perDepth = [];
  for (const zone of zones) {
    while (ancestors.length > 1 && ancestors.at(-1).depth >= zone.depth) ancestors.pop();
    zone.parent = ancestors.at(-1);
    zone.parent?.children.push(zone);
    zone.children = [];
    zone.name = splitPath(zone.path)[1];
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
  let isFlat = false;
  const nameCell = (zone) => {
    if (isFlat) return pathText(zone.path);
    const name = zone.parent ? nameText(zone.name) : quiet("whole process");
    name.title = zone.path;
    const cell = opener(zone, zone.children.length > 0, zone.path, name, colours.has(zone) ? swatch(zone) : null);
    cell.style.setProperty("--level", zone.level);
    return cell;
  };
  const columns = [
    { title: "Zone", words: true, value: (zone) => (isFlat ? zone.path : zone.name), cell: nameCell },
    bytesColumn("At peak", "at_peak", "Held when the process was at its peak"),
    { title: "Share", value: (zone) => zone.at_peak, cell: (zone) => meter(zone.at_peak, root.at_peak) },
    bytesColumn("Own at peak", "own_at_peak", "Held at the peak, without descendants"),
    bytesColumn("Current", "current", "Still live"),
    bytesColumn("Max", "max", "The zone's own highest level, whenever that was"),
    bytesColumn("Total", "total", "Ever allocated"),
    countColumn("Blocks", "blocks", "Ever allocated"),
  ];
  const arrange = (found, compare) => {
    isFlat = found.length < zones.length;
    if (isFlat) return found.sort(compare);
    const rows = [];
    for (const stack = [root]; stack.length; ) {
      const zone = stack.pop();
      rows.push(zone);
      if (zone.open) for (const child of [...zone.children].sort(compare).reverse()) stack.push(child);
    }
    return rows;
  };
  table("zone-table", zones, columns, { sortedBy: "At peak", texts: (zone) => spellings(zone.path), arrange, page: 100 });
}
