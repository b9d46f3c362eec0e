// Which boxes the flame graph has at one zoom, and where. Nodes that are too narrow to draw are merged.

const MOST_BOXES = 5000;

/** Into how many boxes a merged one opens, at most, if its members are still too narrow. */
const PARTS_OF_MERGED = 10;

/** One node that stands for several neighbours. A zoom on it shows them. */
function merged(parent, members) {
  if (members.length === 1) return members[0];
  const kinds = new Set(members.map((node) => (node.frame ? "call" : "zone")));
  return {
    parent,
    zone: parent.zone,
    isMerged: true,
    name: counted(members.length, `small ${kinds.size > 1 ? "part" : [...kinds][0]}`),
    bytes: sum(members, (node) => node.bytes),
    width: sum(members, (node) => node.width),
    isEstimate: members.some((node) => node.isEstimate),
    children: () => members,
    isFound: () => false,
    finds: (search) => members.flatMap((node) => node.finds(search)),
  };
}

/** A node's children, with those narrower than `least` merged: into one, or under a merged node into several. */
function mergedChildren(node, least) {
  const children = node.children();
  const wide = children.filter((child) => child.width >= least);
  const room = node.isMerged ? node.width / PARTS_OF_MERGED : Infinity;
  const groups = [];
  let filled = Infinity;
  for (const child of children.slice(wide.length)) {
    if (filled >= room) {
      groups.push([]);
      filled = 0;
    }
    groups.at(-1).push(child);
    filled += child.width;
  }
  return [...wide, ...groups.map((members) => merged(node, members))];
}

/**
 * The boxes for a zoom on `top`, row by row: its ancestors, itself, and what is under it. Each knows the box `above` it.
 * One that is merged, or narrower than the fraction `least`, has no boxes under it. If the `search` finds anything in
 * there, it is drawn however narrow, and `holdsMatch`.
 */
function layOut(top, least, search) {
  const way = [];
  for (let node = top; node; node = node.parent) way.unshift(node);
  const rows = [];
  for (const node of way) rows.push([{ node, left: 0, width: 1, above: rows.at(-1)?.[0] }]);
  for (;;) {
    const row = [];
    for (const above of rows.at(-1).filter((box) => !box.isClosed)) {
      let { left } = above;
      for (const node of mergedChildren(above.node, least * top.width)) {
        const width = node.width / top.width;
        const isClosed = node.isMerged || width < least;
        const holdsMatch = isClosed && !!search && node.finds(search).length > 0;
        if (width >= least || holdsMatch) row.push({ node, left, width, above, isClosed, holdsMatch });
        left += width;
      }
    }
    if (!row.length) break;
    rows.push(row);
  }
  return sum(rows, (row) => row.length) > MOST_BOXES ? layOut(top, 2 * least, search) : rows;
}
