// The start of the page: its switches, its notices, and each section that has something to show.

function setUpSwitches() {
  const classes = document.documentElement.classList;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.onchange = () => classes.toggle("dark", prefersDark.matches);
  prefersDark.onchange();
  byId("theme").onclick = () => classes.toggle("dark");
  onSwitch("exact", () => document.querySelectorAll("[data-bytes]").forEach(writeAmount));
  onSwitch("whole", (isOn) => classes.toggle("whole", isOn));
  for (const id of ["exact", "whole"]) onSwitch(id, fitTables);
}

/** Adds a notice of the library's own. Words between backticks are code, and so is an indented paragraph. */
function notice(words) {
  const inline = (paragraph) => paragraph.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));
  const parts = words.trim().split("\n\n").flatMap((paragraph) =>
    paragraph.startsWith("    ") ? [html("code", { class: "block" }, paragraph.trim())] : inline(paragraph),
  );
  byId("notices").append(html("p", { class: "notice" }, ...parts));
}

function showNotices() {
  byId("not-installed").hidden = report.installed;
  if (report.ended) notice(report.ended);
  if (report.stacks?.notice) notice(report.stacks.notice);
  if (report.refused) {
    notice(`Past a limit: refused ${counted(report.refused, "request")} for a zone or kind. Their bytes are under (overflow).`);
  }
}

/** Shows a section, unless `data` is missing or an empty list. */
function section(id, show, data) {
  if (!data || data.length === 0) return;
  byId(id).hidden = false;
  show(data);
}

function start() {
  setUpSwitches();
  showNotices();
  const { zones, census, stacks } = report;
  if (!report.installed || !zones.length) return;

  linkTree(zones);
  const phases = zones.filter((zone) => zone.phase);
  section("peak", showPeak, zones);
  section("failures", showFailures, report.failures);
  section("leaks", showGrowingSites, growingSites);
  section("leaks", showGrowingKinds, census?.kinds.filter((row) => row.growing));
  section("requests", showRequestsInFlight, report.requests);
  section("requests", showEndedRequests, zones.filter((zone) => zone.requests));
  section("running", showRunning, report.running);
  section("flame", showFlame, zones.length > 1 || stacks);
  section("timeline", showTimeline, report.chart);
  section("sites", showSites, stacks);
  section("zones", showZones, zones);
  section("phases", showPhases, phases);
  section("inputs", showInputs, phases.filter(({ phase }) => phase.inputs.length || phase.inputs_left_out));
  section("arenas", showArenas, report.arenas);
  section("scopes", showScopes, report.scopes);
  section("threads", showThreads, report.threads);
  section("census", showCensus, census);
  for (const { id, dataset } of document.querySelectorAll("section:not([hidden])")) {
    byId("nav").append(html("a", { href: `#${id}` }, dataset.title));
  }
  fitTables();
  addEventListener("resize", fitTables);

  const uncounted = report.uncounted ? `, ${size(report.uncounted)} allocated in “uncounted”` : "";
  const accuracy = report.exact ? "Each max is exact." : "On several threads, a peak is within 64 KiB a thread.";
  byId("footer").textContent = `Not counted above: ${size(report.overhead)} used by heapzones${uncounted}. ${accuracy}`;
}

start();
