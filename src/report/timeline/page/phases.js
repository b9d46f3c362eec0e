// Phases, their inputs, and the runs that had not ended.

/**
 * The time that all threads spent in phases in or under `zone`, which it also notes as `busy` on each phase.
 * Phases that ran in parallel can take longer together than the phase that they are in, which then counts as their sum.
 */
function busyTime(zone) {
  const busy = Math.max(zone.phase?.time ?? 0, sum(zone.children, busyTime));
  if (zone.phase) zone.phase.busy = busy;
  return busy;
}

function showPhases(zones) {
  const whole = busyTime(report.zones[0]);
  const phases = zones.map(({ path, phase }) => ({ ...phase, path, label: phase.worst[0]?.label }));
  const nameCell = (row) => {
    if (!row.isDetail) return opener(row, row.worst.length > 0, row.path, pathText(row.path));
    return opener(row, false, "", quiet(`#${row.rank}${row.size == null ? "" : `, of size ${count(row.size)}`}`));
  };
  const input = wordsColumn("Worst input", "label", labelText);
  const inputCell = (row) => {
    const run = row.isDetail ? row : row.worst[0];
    return html("span", {}, input.cell(row), run?.panicked ? badge("panicked") : null);
  };
  const usedArenas = phases.some((phase) => [phase, ...phase.worst].some((row) => row.demand !== row.max));
  const columns = [
    { title: "Phase", words: true, value: (row) => row.path, cell: nameCell },
    countColumn("Runs", "runs"),
    figureColumn("Time", "time", time),
    {
      title: "% time",
      hint: "Of the time that all threads spent in phases",
      value: (row) => row.busy,
      cell: (row) => (row.isDetail ? null : share(row.busy, whole)),
    },
    bytesColumn("Run max", "max", "The most that one run held of its own blocks"),
    ...(usedArenas ? [bytesColumn("Demand", "demand", "The most that one run held, had its arenas fitted exactly")] : []),
    bytesColumn("Growth", "growth", "The most that one run raised the process's live bytes"),
    bytesColumn("Process peak", "process_peak", "The process's highest live bytes during a run"),
    bytesColumn("Avg. kept", "kept", "What a run still held at its end, on average"),
    { ...input, cell: inputCell },
  ];
  table("phase-table", phases, columns, {
    sortedBy: usedArenas ? "Demand" : "Run max",
    texts: (phase) => [...spellings(phase.path), ...phase.worst.map((run) => run.label)],
    details: (phase) => phase.worst.map((run, at) => ({ ...run, rank: at + 1 })),
    aside: inputAside,
    page: 50,
  });
}

function showInputs(zones) {
  const inputs = zones.flatMap(({ path, phase }) => phase.inputs.map((input) => ({ ...input, path })));
  const columns = [
    wordsColumn("Input", "label", labelText),
    countColumn("Runs", "runs"),
    bytesColumn("Demand", "demand"),
    bytesColumn("Total", "total"),
    countColumn("Blocks", "blocks"),
    wordsColumn("Phase", "path", pathText),
  ];
  table("input-table", inputs, columns, { sortedBy: "Demand", texts: (row) => [row.label, ...spellings(row.path)], page: 10 });
  const leftOut = sum(zones, (zone) => zone.phase.inputs_left_out);
  if (leftOut) byId("left-out").textContent = `Left out: ${counted(leftOut, "run")} whose label found no room.`;
}

function showRunning(runs) {
  const columns = [
    wordsColumn("Running", "zone", pathText),
    figureColumn("Time", "time", time),
    bytesColumn("Current", "current"),
    bytesColumn("Max", "max"),
    bytesColumn("Demand", "demand"),
    wordsColumn("Input", "label", labelText),
  ];
  table("running-table", runs, columns, { sortedBy: "Current", aside: inputAside });
}
