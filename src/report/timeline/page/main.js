// The start of the page: its switches, its notices, and each section that has something to show.

function setUpSwitches() {
  const classes = document.documentElement.classList;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.onchange = () => classes.toggle("dark", prefersDark.matches);
  prefersDark.onchange();
  byId("theme").onclick = () => classes.toggle("dark");
  onSwitch("exact", () => document.querySelectorAll("[data-bytes]").forEach(writeAmount));
  onSwitch("whole", (isOn) => classes.toggle("whole", isOn));
}

function notice(id, words) {
  byId(id).hidden = !words;
  byId(id).textContent = words;
}

/** Shows a section, unless `data` is missing or an empty list. */
function section(id, show, data) {
  if (!data || data.length === 0) return;
  byId(id).hidden = false;
  show(data);
}

function start() {
  setUpSwitches();
  byId("not-installed").hidden = report.installed;
  notice("ended", report.ended);
  const refused = `Past a limit: refused ${counted(report.refused, "request")} for a zone or kind. Their bytes are under (overflow).`;
  notice("refused", report.refused > 0 && refused);
  const { zones, census, stacks } = report;
  if (!report.installed || !zones.length) return;

  linkTree(zones);
  const phases = zones.filter((zone) => zone.phase);
  section("peak", showPeak, zones);
  section("failures", showFailures, report.failures);
  section("leaks", showGrowingSites, growingSites);
  section("leaks", showGrowingKinds, census?.kinds.filter((row) => row.growing));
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

  const uncounted = report.uncounted ? `, ${size(report.uncounted)} allocated in “uncounted”` : "";
  const accuracy = report.exact ? "Each max is exact." : "On several threads, a peak is within 64 KiB a thread.";
  byId("footer").textContent = `Not counted above: ${size(report.overhead)} used by heapzones${uncounted}. ${accuracy}`;
}

start();
