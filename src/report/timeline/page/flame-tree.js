// What the flame graph draws: the tree of zones, and under each zone the calls of its own blocks.
//
// A node's `bytes` are what its label says, and its `width` is the room that it takes, in bytes too.
// A zone is as wide as its exact figure. Its calls are estimates, so where they add up to more than
// the zone's own bytes, they are narrowed to fit.

/** A function's name without the type arguments at its end, which an inlined frame has. */
const genericName = (frame) => functionOf(frame).replace(/^([\w:{}#]*[\w}])(?:::)?<.*>$/, "$1");

/** Calls are merged by function, so that one function's lines and instances are one box. */
const functionNumbers = new Map();
for (const frame of frames) {
  const key = `${genericName(frame)}\n${frame.folder}${frame.file}`;
  if (!functionNumbers.has(key)) functionNumbers.set(key, functionNumbers.size);
  frame.function = functionNumbers.get(key);
}

const sitesByZone = new Map(report.zones.map((zone) => [zone, []]));
for (const site of sites) sitesByZone.get(zoneAt.get(site.zone))?.push(site);

const widestFirst = (nodes) => nodes.filter((node) => node.width > 0).sort((a, b) => b.width - a.width);

/** The root of the tree for `MEASURES[at]`. There can be millions of calls, so `children()` makes them when first asked. */
function flameTree(at, { sitesFirst, allFrames }) {
  const { key, exact } = MEASURES[at];
  const lazily = (node, make) => {
    let children;
    node.children = () => (children ??= widestFirst(make()));
    return node;
  };

  /** Each path is a stack's bytes and its frames in drawing order. The first `depth` frames lead to `parent`. */
  function callNodes(parent, paths, depth, scale) {
    const groups = new Map();
    for (const path of paths) {
      const frame = path.frames[depth];
      if (frame) groups.get(frame.function)?.push(path) ?? groups.set(frame.function, [path]);
    }
    return [...groups.values()].map((group) => {
      const bytes = sum(group, (path) => path.bytes);
      const node = { parent, zone: parent.zone, frame: group[0].frames[depth], bytes, width: bytes * scale, isEstimate: areEstimates };
      node.id = node.frame.function;
      node.frames = () => [...new Set(group.map((path) => path.frames[depth]))];
      node.lines = () => linesOf(group, depth);
      return lazily(node, () => callNodes(node, group, depth + 1, scale));
    });
  }

  function ownCalls(node, room) {
    const stacks = sitesByZone.get(node.zone).flatMap((site) => site.stacks.filter((stack) => stack.bytes[at] > 0));
    const paths = stacks.map((stack) => {
      const found = framesOf(stack, allFrames);
      return { bytes: stack.bytes[at], frames: sitesFirst ? found : found.reverse() };
    });
    return callNodes(node, paths, 0, Math.min(1, room / sum(paths, (path) => path.bytes)));
  }

  function zoneNode(zone, parent) {
    const node = { parent, zone, id: zone.path, isEstimate: !exact && areEstimates };
    const inner = zone.children.map((child) => zoneNode(child, node));
    const below = sum(inner, (child) => child.width);
    node.bytes = exact ? zone[exact] : below + sum(sitesByZone.get(zone), (site) => site[key]);
    node.width = Math.max(node.bytes, below);
    node.inner = inner;
    node.own = node.width - below;
    if (parent || !inner.length) return lazily(node, () => [...inner, ...ownCalls(node, node.own)]);
    const outside = { ...node, parent: node, isOutside: true, bytes: node.own, width: node.own };
    return lazily(node, () => [...inner, lazily(outside, () => ownCalls(outside, node.own))]);
  }

  return zoneNode(report.zones[0]);
}

/** The lines of one function that some paths go through, as [frame, bytes], largest first. */
function linesOf(paths, depth) {
  const lines = new Map();
  for (const { frames, bytes } of paths) {
    const { line } = frames[depth];
    lines.set(line, [frames[depth], (lines.get(line)?.[1] ?? 0) + bytes]);
  }
  return [...lines.values()].sort((a, b) => b[1] - a[1]);
}

const nodeName = (node) => {
  if (node.frame) return genericName(node.frame);
  return node.isOutside ? "(no zone)" : node.parent ? node.zone.name : "whole process";
};

/** Whether a search finds the node itself. A zone is found by its path only where its parent's is not enough. */
function isFound(node, matches) {
  if (node.frame) return node.frames().some((frame) => matches(frameTexts(frame)));
  const byPath = (zone) => !!zone.parent && matches(spellings(zone.path));
  return byPath(node.zone) && (matches([node.zone.name]) || !byPath(node.zone.parent));
}

/** The bytes at or under all that a search finds, each counted once, also those of boxes too narrow to draw. */
function bytesFound(root, at, matches, allFrames) {
  const hits = frames.map((frame) => (allFrames || !frame.library) && matches(frameTexts(frame)));
  const callHits = [];
  for (const [caller, frame] of calls) callHits.push(hits[frame] || !!callHits[caller]);
  let isEstimate = root.isEstimate;
  const under = (node) => {
    if (isFound(node, matches)) return node.bytes;
    const found = (site) => sum(site.stacks, (stack) => (callHits[stack.call] ? stack.bytes[at] : 0));
    const own = Math.min(node.own, sum(sitesByZone.get(node.zone), found));
    isEstimate ||= own > 0 && areEstimates;
    return own + sum(node.inner, under);
  };
  return { bytes: under(root), isEstimate };
}
