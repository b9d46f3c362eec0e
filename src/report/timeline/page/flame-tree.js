// What the flame graph draws: the tree of zones, and under each zone the calls of its own blocks.
//
// A node's `bytes` are what its label says, and its `width` is the room that it takes, in bytes too.
// A zone is as wide as its exact figure. Its calls are estimates, so where they add up to more than
// the zone's own bytes, they are narrowed to fit.
//
// Given a search, `isFound` says whether that finds the node itself, and `finds` lists what it finds at or
// under the node, each byte once, as objects with `bytes` and `isEstimate`.

/** A function's name without the type arguments at its end, which an inlined frame has. */
const genericName = (frame) => functionOf(frame).replace(/^([\w:{}#]*[\w}])(?:::)?<.*>$/, "$1");

/** A function without its modules, and a method with only its type: a box has little room. */
function shortFunction(name) {
  const bare = name.replace(/(?:\w+::)+(?=[A-Z]\w*)/g, "").replace(/ as [^<>]*(?:<[^<>]*>)?>/, ">").replace(/^<([^<>]*)>/, "$1");
  return bare.replace(/^(?:[a-z_]\w*::)+(?=[\w<])/, "");
}

// Calls are merged by function, so that one function's lines and instances are one box.
groupsOf(frames, (frame) => `${genericName(frame)}\n${frame.file}`).forEach((group, number) => {
  const name = genericName(group[0]);
  const common = { number, name, label: shortFunction(name) };
  for (const frame of group) frame.function = common;
});

/** A search for what the graph shows: in a box, or in the panel under it. `null` without a test. */
function flameSearch(matches) {
  const isHit = (frame) => matches([frame.function.label, frame.function.name, frame.file && placeOf(frame)]);
  return matches && { matches, hits: new Set(frames.filter(isHit)) };
}

const sitesByZone = new Map(report.zones.map((zone) => [zone, []]));
for (const site of sites) sitesByZone.get(zoneAt.get(site.zone))?.push(site);

const widestFirst = (nodes) => nodes.filter((node) => node.width > 0).sort((a, b) => b.width - a.width);

/** A function that calls `make` when it is first asked. There can be millions of calls, of which few are drawn. */
function lazily(make) {
  let made;
  return () => (made ??= make());
}

/** The root of the tree for `MEASURES[at]`. */
function flameTree(at, { sitesFirst, allFrames }) {
  const { key, exact } = MEASURES[at];

  /** A stack's bytes, and its frames in drawing order. */
  function pathOf(site, stack) {
    const found = framesOf(stack, allFrames);
    const start = stack.called && !allFrames ? found.findIndex((frame) => lineKey(frame) === lineKey(site.frame)) : 0;
    return { bytes: stack.bytes[at], isEstimate: areEstimates, frames: sitesFirst ? found.slice(Math.max(0, start)) : found.reverse() };
  }

  const pathsFound = (paths, depth, { hits }) => paths.filter((path) => path.frames.findLastIndex((frame) => hits.has(frame)) >= depth);

  /** The first `depth` frames of each path lead to `parent`. */
  function callNodes(parent, paths, depth, scale) {
    const groups = groupsOf(paths.filter((path) => path.frames[depth]), (path) => path.frames[depth].function);
    return groups.map((group) => {
      const [frame, bytes] = [group[0].frames[depth], sum(group, (path) => path.bytes)];
      const { number, name, label } = frame.function;
      const node = { parent, zone: parent.zone, id: number, frame, name, label, bytes, width: bytes * scale, isEstimate: areEstimates };
      node.children = lazily(() => widestFirst(callNodes(node, group, depth + 1, scale)));
      node.lines = () => linesOf(group, depth);
      node.isFound = ({ hits }) => group.some((path) => hits.has(path.frames[depth]));
      node.finds = (search) => pathsFound(group, depth, search);
      return node;
    });
  }

  /** Gives a node of zones its children: the nodes `inner`, and the calls of `ownSites`, which have `room`. */
  function withChildren(node, inner, ownSites, room) {
    const paths = lazily(() => ownSites.flatMap((site) => site.stacks.filter((stack) => stack.bytes[at] > 0).map((stack) => pathOf(site, stack))));
    const scale = () => Math.min(1, room / sum(paths(), (path) => path.bytes));
    node.children = lazily(() => widestFirst([...inner, ...callNodes(node, paths(), 0, scale())]));
    // The estimates are not narrowed: a sample in one small zone stands for many others that have none.
    node.finds = (search) => (node.isFound(search) ? [node] : [...inner.flatMap((child) => child.finds(search)), ...pathsFound(paths(), 0, search)]);
    return node;
  }

  function zoneNode(zone, parent) {
    const name = parent ? zone.name : onlyZone ? unescaped(zone.path) : WHOLE_PROCESS;
    const node = { parent, zone, id: zone.path, name, isEstimate: !exact && areEstimates };
    node.isFound = ({ matches }) => isZoneFound(zone, matches);
    const [inner, ownSites] = [zone.children.map((child) => zoneNode(child, node)), sitesByZone.get(zone)];
    const below = sum(inner, (child) => child.width);
    node.bytes = exact ? zone[exact] : below + sum(ownSites, (site) => site[key]);
    node.width = Math.max(node.bytes, below);
    const own = node.width - below;
    if (zone.path !== "/" || !inner.length) return withChildren(node, inner, ownSites, own);
    const outside = { ...node, parent: node, name: NO_ZONE, bytes: own, width: own, isFound: ({ matches }) => matches([NO_ZONE]) };
    return withChildren(node, [...inner, withChildren(outside, [], ownSites, own)], [], 0);
  }

  return zoneNode(report.zones[0]);
}

/** The lines of one function that some paths go through, as [frame, bytes], largest first. */
function linesOf(paths, depth) {
  const lines = groupsOf(paths, (path) => path.frames[depth].line);
  return lines.map((line) => [line[0].frames[depth], sum(line, (path) => path.bytes)]).sort((a, b) => b[1] - a[1]);
}

/** A zone is found by its path only where its parent's is not enough. */
function isZoneFound(zone, matches) {
  const byPath = (zone) => !!zone && zone.path !== "/" && matches(spellings(zone.path));
  return byPath(zone) && (matches([zone.name]) || !byPath(zone.parent));
}
