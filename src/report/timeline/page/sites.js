// The call stacks, and the tables of the lines that allocate.

const { frames = [], calls = [] } = report.stacks ?? {};
const areEstimates = !!report.stacks && !report.stacks.exact;

/** A stack's figures, in the order of its `bytes` and `blocks`. `exact` names a zone's own figure of the same. */
const MEASURES = [
  { key: "at_peak", title: "At peak", exact: "at_peak", hint: "Held when the process was at its peak" },
  { key: "live", title: "Current", exact: "current", hint: "Still live" },
  { key: "total", title: "Total", exact: "total", hint: "Ever allocated" },
  { key: "temporary", title: "Temporary", hint: "Freed or reallocated before their thread allocated again" },
];

/** A row of a table: some stacks with their sums. They share a line, `frame`, or are one raw stack, which has a `name`. */
function siteRow({ zone, frame, name }, stacks) {
  const row = { zone, frame, name, stacks };
  MEASURES.forEach(({ key }, at) => {
    row[key] = sum(stacks, (stack) => stack.bytes[at]);
    row[`${key}_blocks`] = sum(stacks, (stack) => stack.blocks[at]);
  });
  return row;
}

/** Each zone's sites. A stack's `called` is the line in a dependency that allocated for the site, if one did. */
const sites = (report.stacks?.sites ?? []).map((site) => {
  const stacks = site.stacks.map(([call, growing, bytes, blocks, called]) => ({ call, growing, bytes, blocks, called: frames[called] }));
  return siteRow({ ...site, frame: frames[site.frame] }, stacks);
});
const growingSites = sites
  .map((site) => siteRow(site, site.stacks.filter((stack) => stack.growing)))
  .filter((site) => site.stacks.length > 0);

/** What the frames of one line share. Without lines, those of one function do. */
const lineKey = (frame) => `${placeOf(frame)}\n${frame.line == null ? frame.name : ""}`;
const siteName = (site) => site.name ?? (site.frame ? functionOf(site.frame) : "(unknown)");
const siteText = (site) => (site.frame ? frameText(site.frame) : quiet(siteName(site)));

/** The site that held most at the peak, in all zones together. */
function largestSite() {
  const known = sites.filter((site) => site.frame || site.name);
  const lines = groupsOf(known, (site) => site.name ?? lineKey(site.frame));
  const largest = largestBy(lines, (line) => sum(line, (site) => site.at_peak));
  return largest && siteRow(largest[0], largest.flatMap((site) => site.stacks));
}

/** A site's parts: a row for each line in a dependency that allocated for it. */
function calledSites(site) {
  const lines = groupsOf(site.stacks.filter((stack) => stack.called), (stack) => lineKey(stack.called));
  return lines.map((stacks) => siteRow({ frame: stacks[0].called }, stacks));
}

const isRust = (frame) => !!(frame.file?.endsWith(".rs") || frame.name?.includes("::"));

/**
 * A stack's frames, innermost first. Unless `all` are wanted or nothing else would be left, it
 * leaves out the library's, and those of C that start a process or a thread.
 */
function framesOf(stack, all) {
  const found = [];
  for (let call = stack.call; call != null; call = calls[call][0]) found.push(frames[calls[call][1]]);
  if (all) return found;
  const own = found.slice(0, found.findLastIndex(isRust) + 1).filter((frame) => !frame.library);
  return own.length ? own : found;
}

const frameTexts = (frame) => [frame?.name, frame?.file && placeOf(frame)];
const sampledBytes = (title, key, hint) => figureColumn(title, key, (bytes) => amount(bytes, areEstimates), hint);
const sampledCount = (title, key, hint) => figureColumn(title, key, (n) => (areEstimates && n ? "~" : "") + count(n), hint);

/** The stack that each list of an open site shows. */
const listedStacks = new WeakMap();

function fillStack(list) {
  const shown = framesOf(listedStacks.get(list), isPressed("library-frames"));
  list.replaceChildren(...shown.map((frame) => html("li", {}, frameText(frame))));
  return list;
}

/** The row that an open site has under it: the largest of its stacks. */
function largestStack(site) {
  const at = Math.max(0, MEASURES.findIndex(({ key }) => site[key] > 0));
  const title = site.stacks.length > 1 ? `The largest of its ${counted(site.stacks.length, "stack")}` : "Its stack";
  const list = html("ol");
  listedStacks.set(list, largestBy(site.stacks, (stack) => stack.bytes[at]));
  return [{ wide: () => html("div", { class: "stack" }, quiet(`${title}, innermost first:`), fillStack(list)) }];
}

function siteTable(id, rows, figures, options) {
  const cell = (site) => {
    if (site.isDetail) return html("div", { class: "cell called" }, siteText(site));
    return opener(site, site.stacks.some((stack) => stack.call != null), siteName(site), siteText(site));
  };
  const zone = { ...ownerColumn, cell: (site) => (site.isDetail ? null : ownerColumn.cell(site)) };
  const columns = [{ title: "Site", words: true, value: siteName, cell }, ...figures, ...(report.zones.length > 1 ? [zone] : [])];
  table(id, rows, columns, { parts: calledSites, details: largestStack, ...options });
  onSwitch("library-frames", () => byId(id).querySelectorAll(".stack ol").forEach(fillStack));
}

function showSites({ samples, dropped, notice }) {
  const figures = [
    ...MEASURES.slice(0, 3).map(({ title, key, hint }) => sampledBytes(title, key, hint)),
    sampledCount("Blocks", "total_blocks", "Ever allocated"),
    sampledBytes("Temporary", "temporary", MEASURES[3].hint),
    sampledCount("Temp. blocks", "temporary_blocks", MEASURES[3].hint),
  ];
  siteTable("site-table", sites, figures, {
    sortedBy: "At peak",
    texts: (site) => [site.name, ...[site, ...calledSites(site)].flatMap((row) => frameTexts(row.frame)), ...spellings(site.zone)],
  });
  const notes = [
    "A site is the innermost line of the program's own crates, with the largest lines that it called in dependencies beneath. Open one to see its stack.",
    areEstimates ? `Figures with ~ are estimates from ${counted(samples, "sample")}.` : "Every block was taken while sampling was on.",
  ];
  if (dropped) notes.push(`Past the limit of distinct stacks: ${counted(dropped, "sample")} without frames.`);
  // The C library may have lines where the program has none, so the largest site decides.
  if (!notice && frames.length && largestBy(sites.filter((site) => site.frame), (site) => site.total)?.frame.file == null) {
    notes.push('For files and lines, build with debug information: debug = "limited" and strip = false in the Cargo profile.');
  }
  byId("site-note").textContent = notes.join(" ");
}

function showGrowingSites(rows) {
  const figures = [
    sampledBytes("At peak", "at_peak"),
    sampledBytes("Current", "live"),
    sampledCount("Blocks", "live_blocks", "Still live"),
  ];
  siteTable("leak-site-table", rows, figures, { sortedBy: "Current" });
}
