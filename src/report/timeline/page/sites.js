// The call stacks, and the tables of the lines that allocate.

const { frames = [], calls = [] } = report.stacks ?? {};
const areEstimates = !!report.stacks && !report.stacks.exact;

/** A stack's figures, in the order of its `bytes` and `blocks`. `exact` names a zone's own figure of the same. */
const MEASURES = [
  { key: "at_peak", title: "At peak", exact: "at_peak", hint: "Held when the process was at its peak" },
  { key: "live", title: "Live", exact: "current", hint: "Still live" },
  { key: "total", title: "Total", exact: "total", hint: "Ever allocated" },
  { key: "temporary", title: "Temporary", hint: "Freed or reallocated before their thread allocated again" },
];

/** A row of a table: some stacks of one zone and site, with their sums. */
function siteRow(zone, frame, stacks) {
  const row = { zone, frame, stacks };
  MEASURES.forEach(({ key }, at) => {
    row[key] = sum(stacks, (stack) => stack.bytes[at]);
    row[`${key}_blocks`] = sum(stacks, (stack) => stack.blocks[at]);
  });
  return row;
}

const sites = (report.stacks?.sites ?? []).map(({ zone, frame, stacks }) =>
  siteRow(zone, frames[frame], stacks.map(([call, growing, bytes, blocks]) => ({ call, growing, bytes, blocks }))),
);
const growingSites = sites
  .map(({ zone, frame, stacks }) => siteRow(zone, frame, stacks.filter((stack) => stack.growing)))
  .filter((site) => site.stacks.length > 0);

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

const frameTexts = (frame) => [frame?.name, frame?.file && frame.folder + placeOf(frame)];
const sampledBytes = (title, key, hint) => figureColumn(title, key, (bytes) => amount(bytes, areEstimates), hint);
const sampledCount = (title, key, hint) => figureColumn(title, key, (n) => (areEstimates && n ? "~" : "") + count(n), hint);

/** The row that an open site has under it: the largest of its stacks. */
function largestStack(site) {
  const at = Math.max(0, MEASURES.findIndex(({ key }) => site[key] > 0));
  const stack = largestBy(site.stacks, (stack) => stack.bytes[at]);
  const title = site.stacks.length > 1 ? `The largest of its ${counted(site.stacks.length, "stack")}` : "Its stack";
  const lines = () => framesOf(stack, isPressed("library-frames")).map((frame) => html("li", {}, frameText(frame)));
  return [{ wide: () => html("div", { class: "stack" }, quiet(`${title}, innermost first:`), html("ol", {}, ...lines())) }];
}

function siteTable(id, rows, figures, options) {
  const name = ({ frame }) => (frame ? functionOf(frame) : "(unknown)");
  const cell = (site) => {
    const hasFrames = site.stacks.some((stack) => stack.call != null);
    return opener(site, hasFrames, name(site), site.frame ? frameText(site.frame) : quiet(name(site)));
  };
  const zone = report.zones.length > 1 ? [ownerColumn] : [];
  const columns = [{ title: "Site", words: true, value: name, cell }, ...figures, ...zone];
  table(id, rows, columns, { details: largestStack, page: 10, ...options });
}

function showSites({ samples, dropped }) {
  const figures = [
    ...MEASURES.slice(0, 3).map(({ title, key, hint }) => sampledBytes(title, key, hint)),
    sampledCount("Blocks", "total_blocks", "Ever allocated"),
    sampledBytes("Temporary", "temporary", MEASURES[3].hint),
    sampledCount("Temp. blocks", "temporary_blocks", MEASURES[3].hint),
  ];
  siteTable("site-table", sites, figures, {
    sortedBy: "At peak",
    texts: (site) => [...frameTexts(site.frame), ...spellings(site.zone)],
  });
  const notes = [
    "A site is the innermost line outside std, hashbrown and heapzones. Open one to see its callers.",
    areEstimates ? `Figures with ~ are estimates from ${counted(samples, "sample")}.` : "Every block was taken while sampling was on.",
  ];
  if (dropped) notes.push(`Past the limit of distinct stacks: ${counted(dropped, "sample")} without frames.`);
  // The C library may have lines where the program has none, so the largest site decides.
  if (frames.length && largestBy(sites.filter((site) => site.frame), (site) => site.total)?.frame.file == null) {
    notes.push('For files and lines, build with debug information: debug = "limited" and strip = false in the Cargo profile.');
  }
  byId("site-note").textContent = notes.join(" ");
}

function showGrowingSites(rows) {
  const figures = [
    sampledBytes("At peak", "at_peak"),
    sampledBytes("Live", "live"),
    sampledCount("Live blocks", "live_blocks"),
  ];
  siteTable("leak-site-table", rows, figures, { sortedBy: "Live" });
}
