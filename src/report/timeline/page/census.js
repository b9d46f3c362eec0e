// The census: kinds, ages and size classes.

const ageName = (age) => `age ${age}${age === 7 ? " or more" : ""}`;

function ageBar(row) {
  const part = (bytes, age) =>
    html("i", {
      style: `width:${row.live ? (100 * bytes) / row.live : 0}%;opacity:${0.3 + age / 10}`,
      title: `${ageName(age)}: ${size(bytes)}`,
    });
  return html("span", { class: "meter ages" }, ...row.ages.map(part));
}

const kindText = (row) => (row.kind == null ? quiet("(no kind)") : nameText(row.kind));
const kindColumn = { title: "Kind", words: true, value: (row) => row.kind ?? "", cell: kindText };
const ownerColumn = wordsColumn("Zone", "zone", ownerText);
const censusColumns = [
  bytesColumn("Live", "live"),
  countColumn("Live blocks", "live_blocks"),
  bytesColumn("Total", "total"),
  countColumn("Total blocks", "total_blocks"),
];

function showCensus({ generation, kinds, sizes }) {
  byId("generation").textContent = `generation ${count(generation)}`;
  const zoneCell = (row) => opener(row, row.live > 0, `${row.zone} ${row.kind ?? ""}`, ownerText(row.zone));
  const kindCell = (row) => {
    if (row.isDetail) return quiet(ageName(row.age));
    return html("span", {}, kindText(row), row.growing ? badge("leak suspect") : null);
  };
  const columns = [
    { ...ownerColumn, cell: (row) => (row.isDetail ? null : zoneCell(row)) },
    { ...kindColumn, cell: kindCell },
    ...censusColumns,
    {
      title: "Age",
      hint: "Live bytes, from young (faint) to old",
      value: (row) => row.ages[7],
      cell: (row) => (row.isDetail ? null : ageBar(row)),
    },
  ];
  table("kind-table", kinds, columns, {
    sortedBy: "Live",
    texts: (row) => [...spellings(row.zone), row.kind],
    details: (row) => row.ages.map((live, age) => ({ live, age })).filter(({ live }) => live > 0),
    page: 25,
  });
  const sizeClass = figureColumn("Block size", "min_size", (min) => `${size(min)} to <${size(2 * min)}`.replaceAll(".0", ""));
  table("size-table", sizes, [ownerColumn, sizeClass, ...censusColumns], { sortedBy: "Live", texts: (row) => spellings(row.zone) });
}

function showGrowingKinds(kinds) {
  table("leak-kind-table", kinds, [kindColumn, ...censusColumns, ownerColumn], { sortedBy: "Live" });
}
