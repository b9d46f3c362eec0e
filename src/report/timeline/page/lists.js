// Failed allocations, arenas, named scopes and threads.

function showFailures(failures) {
  const all = count(report.failed);
  byId("failed").textContent = report.failed > failures.length ? `the last ${failures.length} of ${all}` : all;
  const refuser = ({ budget }) => (budget == null ? "the allocator" : html("span", {}, "budget of ", amount(budget)));
  const columns = [
    wordsColumn("Failed in", "zone", ownerText),
    bytesColumn("Size", "size"),
    { title: "Refused by", value: (row) => row.budget ?? -1, cell: refuser },
    wordsColumn("Scope", "scope", pathText),
    wordsColumn("Input", "label", labelText),
  ];
  table("failure-table", failures, columns, { aside: inputAside });
}

function showArenas(arenas) {
  const columns = [
    wordsColumn("Arena", "name", nameText),
    bytesColumn("Used", "used"),
    bytesColumn("Max used", "max_used"),
    bytesColumn("Reserved", "reserved", "The bytes of its chunks, which the zones count too"),
    bytesColumn("Max reserved", "max_reserved"),
    bytesColumn("Total used", "total_used", "The sum of all rises of the bytes used"),
  ];
  table("arena-table", arenas, columns, { sortedBy: "Max used" });
}

function showScopes(scopes) {
  const columns = [
    wordsColumn("Scope", "path", pathText),
    bytesColumn("Current", "current"),
    bytesColumn("Max", "max"),
    bytesColumn("Total", "total"),
    countColumn("Blocks", "blocks"),
    bytesColumn("Budget", "budget"),
  ];
  table("scope-table", scopes, columns, { sortedBy: "Current", texts: (scope) => spellings(scope.path) });
}

function showThreads(threads) {
  const nameCell = ({ id, name }) => html("span", {}, nameText(name ?? "thread"), " ", quiet(`#${id}`));
  const columns = [
    { title: "Thread", words: true, value: ({ id, name }) => `${name ?? "thread"} ${id}`, cell: nameCell },
    bytesColumn("Allocated", "allocated"),
    countColumn("Blocks", "allocated_blocks", "Blocks allocated"),
    bytesColumn("Freed", "freed"),
    countColumn("Blocks", "freed_blocks", "Blocks freed"),
  ];
  table("thread-table", threads, columns, { sortedBy: "Allocated", texts: ({ id, name }) => [`${name ?? "thread"} #${id}`] });
}
