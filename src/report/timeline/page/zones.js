// The holders at the peak, and the tree of zones.

const LISTED_HOLDERS = 9;
const ROWS_OPEN_AT_FIRST = 40;

/** The opening line: where most of the peak was. */
function answer(root, holder) {
  const parts = [];
  if (holder) {
    const where = holder.path === "/" ? "no zone" : pathText(holder.path);
    parts.push("Largest part in ", html("b", {}, where), ` (${share(holder.own_at_peak, root.at_peak)}). `);
  }
  const site = largestSite();
  if (site?.at_peak) parts.push("Largest site ", html("b", {}, siteText(site)), " (", amount(site.at_peak, areEstimates), "). ");
  return parts;
}

function showPeak(zones) {
  const [root] = zones;
  if (onlyZone) {
    document.title = `${unescaped(root.path)} – ${document.title}`;
    byId("peak-title").replaceChildren("At the process's peak, zone ", html("b", {}, pathText(root.path)), " held");
  }
  byId("peak-size").append(amount(onlyZone ? root.at_peak : root.max));
  const ofProcess = (bytes) => (bytes == null || onlyZone ? null : amount(bytes));
  const totals = [
    ["Peak resident size", ofProcess(report.peak_resident)],
    ["Governor's limit", ofProcess(report.governor_limit)],
    ["Current", amount(root.current)],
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

/** The row of what was allocated outside any zone, which is the root's own. */
function outsideRow(root) {
  const own = (key) => Math.max(0, root[key] - sum(root.children, (zone) => zone[key]));
  const { path, own_at_peak } = root;
  const figures = { at_peak: own_at_peak, own_at_peak, current: own("current"), total: own("total"), blocks: own("blocks") };
  return { path, name: NO_ZONE, parent: root, children: [], level: 1, ...figures };
}

function showZones(zones) {
  const [root] = zones;
  const outside = onlyZone || !root.children.length ? [] : [outsideRow(root)];
  const all = [...zones, ...outside];
  const isProcess = (zone) => zone === root && !onlyZone;
  const isSplit = (zone) => zone === root && outside.length > 0;
  let isFlat = false;
  const nameCell = (zone) => {
    const whole = isProcess(zone) ? quiet(WHOLE_PROCESS) : ownerText(zone.path);
    if (isFlat) return whole;
    const name = zone === root || zone.path === "/" ? whole : nameText(zone.name);
    name.title = zone.path;
    // A colour stands for a zone's own bytes.
    const owner = isSplit(zone) ? null : zoneAt.get(zone.path);
    const cell = opener(zone, zone.children.length > 0, zone.path, name, colours.has(owner) ? swatch(owner) : null);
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
    isFlat = found.length < all.length;
    if (isFlat) return found.sort(compare);
    const rows = [];
    for (const stack = [root]; stack.length; ) {
      const zone = stack.pop();
      rows.push(zone);
      if (zone.open) for (const child of [...zone.children].sort(compare).reverse()) stack.push(child);
    }
    return root.open ? [...rows, ...outside] : rows;
  };
  const texts = (zone) => [...(isProcess(zone) ? [WHOLE_PROCESS] : []), ...(isSplit(zone) ? [] : spellings(zone.path))];
  table("zone-table", all, columns, { sortedBy: "At peak", texts, arrange, page: 100 });
}
