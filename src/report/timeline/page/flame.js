// The flame graph: its boxes, and zoom and search by mouse, touch and keyboard.

/** In pixels: the narrowest box that is drawn, the narrowest that has a label, and a wide letter. */
const LEAST_BOX = 3;
const LEAST_LABEL = 40;
const LETTER = 8;
const MOST_BOXES = 5000;
const LISTED_LINES = 4;

/** The boxes for a zoom on `top`, row by row: its ancestors, itself, and all under it that are at least `least` of its width. */
function layOut(top, least) {
  const rows = [];
  for (let node = top; node; node = node.parent) rows.unshift([{ node, left: 0, width: 1 }]);
  for (;;) {
    const row = [];
    for (const box of rows.at(-1)) {
      let { left } = box;
      for (const node of box.node.children()) {
        const width = node.width / top.width;
        if (width < least) break;
        row.push({ node, left, width });
        left += width;
      }
    }
    if (!row.length) break;
    rows.push(row);
  }
  return sum(rows, (row) => row.length) > MOST_BOXES ? layOut(top, 2 * least) : rows;
}

/** A function without its modules, and a method with only its type: a box has little room. */
function shortFunction(name) {
  const bare = name.replace(/(?:\w+::)+(?=[A-Z]\w*)/g, "").replace(/ as [^<>]*(?:<[^<>]*>)?>/, ">").replace(/^<([^<>]*)>/, "$1");
  return bare.replace(/^(?:[a-z_]\w*::)+(?=[\w<])/, "");
}

/** A node's name, whose end stays when there is no room for it all, and its bytes if they surely fit too. */
function boxLabel(node, pixels) {
  const letters = [...(node.frame ? shortFunction(nodeName(node)) : nodeName(node))];
  const room = pixels / LETTER;
  const end = letters.splice(Math.max(1, letters.length - Math.floor(room / 2)));
  const name = html("span", { class: "name" }, html("span", {}, letters.join("")), html("span", {}, end.join("")));
  return letters.length + end.length + 10 <= room ? [name, amount(node.bytes, node.isEstimate)] : [name];
}

function flameDetail(node, root) {
  const name = node.frame ? nameText(nodeName(node)) : node.parent ? ownerText(node.zone.path) : quiet(nodeName(node));
  const part = `${node.isEstimate ? "~" : ""}${share(node.width, root.width)}`;
  const head = html("div", {}, html("b", {}, name), amount(node.bytes, node.isEstimate), html("span", { class: "share" }, part));
  if (node.frame?.file == null) return [head];
  const lines = node.lines();
  const parts = [placeText(lines[0][0])];
  if (lines.length > 1) {
    parts.push(" ", amount(lines[0][1], node.isEstimate));
    for (const [frame, bytes] of lines.slice(1, LISTED_LINES)) parts.push(`, line ${frame.line ?? "?"} `, amount(bytes, node.isEstimate));
    if (lines.length > LISTED_LINES) parts.push(`, and ${counted(lines.length - LISTED_LINES, "more line")}`);
  }
  return [head, quiet(...parts)];
}

function flameNote() {
  const notes = ["Click or tap a box to zoom, and one above it to go back. Keys: arrows, Enter, Esc."];
  if (!report.stacks) notes.push("For the calls inside each zone, build with the feature “stacks” and run with HEAPZONES=stacks.");
  if (areEstimates) notes.push("Figures with ~ are estimates from samples.");
  return notes.join(" ");
}

function showFlame() {
  const host = byId("flame-boxes");
  const search = byId("flame-search");
  let measure = 0;
  /** `top` is the node that fills the width, and `chosen` the one that the keys start from. */
  let root, top, chosen, rows;
  const nodeOf = new WeakMap();
  const describe = (node) => byId("flame-detail").replaceChildren(...flameDetail(node, root));

  function boxElement({ node, left, width }, depth, matches, pixels) {
    const kinds = [node.frame ? (node.frame.library ? "library" : "call") : "zone"];
    if (matches) kinds.push(isFound(node, matches) ? "found" : "dim");
    const tint = node.parent ? colour(node.zone) : "var(--rest)";
    const style = `left:${100 * left}%;width:${100 * width}%;--depth:${depth};--tint:${tint}`;
    const label = `${nodeName(node)}, ${node.isEstimate ? "about " : ""}${size(node.bytes)}`;
    const box = html("button", { type: "button", class: kinds.join(" "), style, tabindex: -1, "aria-label": label });
    if (width * pixels >= LEAST_LABEL) box.append(...boxLabel(node, width * pixels));
    nodeOf.set(box, node);
    return box;
  }

  function draw() {
    const pixels = Math.max(host.clientWidth, 1);
    const matches = matcher(search);
    const hadFocus = host.contains(document.activeElement);
    rows = layOut(top, LEAST_BOX / pixels);
    rows.forEach((row, depth) => row.forEach((box) => (box.element = boxElement(box, depth, matches, pixels))));
    host.style.setProperty("--rows", rows.length);
    host.replaceChildren(...rows.flat().map((box) => box.element));
    choose(boxOf(chosen) ? chosen : top, hadFocus);
  }

  const boxOf = (node) => rows.flat().find((box) => box.node === node);

  function choose(node, takeFocus = true) {
    const box = boxOf(node);
    if (!box) return;
    boxOf(chosen)?.element.setAttribute("tabindex", -1);
    chosen = node;
    box.element.setAttribute("tabindex", 0);
    if (takeFocus) box.element.focus();
    describe(node);
  }

  function zoom(node) {
    top = chosen = node;
    draw();
  }

  function tellFound() {
    const matches = matcher(search);
    byId("flame-found").replaceChildren();
    if (!matches) return;
    const { bytes, isEstimate } = bytesFound(root, measure, matches, isPressed("library-frames"));
    const found = ["Found in ", amount(bytes, isEstimate), ` (${share(bytes, root.width)}).`];
    byId("flame-found").append(...(bytes ? found : ["Nothing found."]));
  }

  /** Makes the tree anew, and zooms as far along the old way as the new tree goes. */
  function rebuild() {
    const way = [];
    for (let node = top; node?.parent; node = node.parent) way.unshift(node.id);
    root = flameTree(measure, { sitesFirst: isPressed("sites-first"), allFrames: isPressed("library-frames") });
    let node = root;
    for (const id of way) {
      const next = node.children().find((child) => child.id === id);
      if (!next) break;
      node = next;
    }
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === measure));
    zoom(node);
    tellFound();
  }

  const buttons = MEASURES.filter(({ exact }) => exact || report.stacks).map(({ title, hint }, at) => {
    const button = html("button", { type: "button", title: hint }, title);
    button.onclick = () => {
      measure = at;
      rebuild();
    };
    return button;
  });
  byId("measures").append(...buttons);
  for (const id of ["sites-first", "library-frames"]) {
    byId(id).hidden = !report.stacks;
    onSwitch(id, rebuild);
  }
  search.oninput = () => {
    draw();
    tellFound();
  };

  const nodeAt = (event) => nodeOf.get(event.target.closest("button"));
  host.onclick = (event) => nodeAt(event) && zoom(nodeAt(event));
  host.onpointermove = (event) => describe(nodeAt(event) ?? chosen);
  host.onpointerleave = () => describe(chosen);
  host.onkeydown = (event) => {
    const row = rows.find((row) => row.some((box) => box.node === chosen));
    const beside = (step) => choose(row[row.indexOf(boxOf(chosen)) + step]?.node);
    onKey(event, {
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
      ArrowUp: () => choose(chosen.parent),
      ArrowDown: () => choose(chosen.children().find(boxOf)),
      Escape: () => zoom(root),
    });
  };

  byId("flame-note").textContent = flameNote();
  rebuild();
  onNewWidth(host, draw);
}
