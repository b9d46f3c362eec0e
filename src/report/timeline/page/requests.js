// The requests in flight, and those that have ended in each zone.

const STOP_REASONS = ["own limit", "shared budget", "governor"];

function showRequestsInFlight(requests) {
  const usage = ({ current, limit }) => (limit ? current / limit : -1);
  const columns = [
    wordsColumn("In flight", "zone", ownerText),
    bytesColumn("Current", "current"),
    bytesColumn("Max", "max"),
    bytesColumn("Limit", "limit"),
    { title: "Of limit", value: usage, cell: (row) => (row.limit ? meter(row.current, row.limit) : null) },
    figureColumn("Time", "time", time),
    wordsColumn("Scope", "scope", pathText),
  ];
  table("in-flight-table", requests, columns, {
    sortedBy: "Current",
    texts: (row) => [...spellings(row.zone), ...(row.scope ? spellings(row.scope) : [])],
    aside: (row) => row.scope && unescaped(row.scope),
  });
}

/** The histogram's buckets that hold requests, each with its `bound`. Past the last bound that is `Infinity`. */
function bucketsOf({ count, peaks }) {
  const cumulative = [...peaks, [Infinity, count]];
  const buckets = cumulative.map(([bound, upTo], at) => ({ bound, upTo, count: upTo - (cumulative[at - 1]?.[1] ?? 0), all: count }));
  return buckets.filter((bucket) => bucket.count > 0);
}

function showEndedRequests(zones) {
  const rows = zones.map(({ path, requests }) => {
    const buckets = bucketsOf(requests);
    const percentile = (percent) => buckets.find(({ upTo }) => 100 * upTo >= percent * requests.count)?.bound;
    return { ...requests, path, buckets, median: percentile(50), p99: percentile(99) };
  });
  const upTo = (bound) => (bound === Infinity ? "over all bounds" : html("span", {}, "≤ ", amount(bound)));
  const nameCell = (row) =>
    row.isDetail ? opener(row, false, "", upTo(row.bound)) : opener(row, row.count > 0, row.path, ownerText(row.path));
  const countCell = (row) => (row.isDetail ? html("span", {}, `${count(row.count)} · `, meter(row.count, row.all)) : count(row.count));
  const stops = ({ stopped_by = [] }) => stopped_by.flatMap((n, at) => (n ? [`${STOP_REASONS[at]} ${count(n)}`] : [])).join(", ");
  const columns = [
    { title: "Ended in", words: true, value: (row) => row.path, cell: nameCell },
    { ...countColumn("Requests", "count"), cell: countCell },
    bytesColumn("Mean peak", "mean"),
    figureColumn("Median", "median", upTo, "Half of the requests' peaks were within this"),
    figureColumn("99th percentile", "p99", upTo, "99% of the requests' peaks were within this"),
    countColumn("Stopped", "stopped"),
    { title: "Stopped by", words: true, value: stops, cell: stops },
  ];
  table("ended-table", rows, columns, { sortedBy: "Mean peak", texts: (row) => spellings(row.path), details: (row) => row.buckets });
}
