// The flame graph: its boxes, and zoom and search by mouse, touch and keyboard.

/** In pixels: the narrowest box that is drawn, the narrowest that has a label, and a wide letter. */
const LEAST_BOX = 3;
const LEAST_LABEL = 40;
const LETTER = 8;
const LISTED_LINES = 4;

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** A node's name, whose end stays when there is no room for it all, and its bytes if they surely fit too. */
function boxLabel(node, pixels) {
  const words = node.label ?? node.name;
  const [letters, room] = [[...words], pixels / LETTER];
  const split = Math.max(1, letters.length - Math.floor(room / 2));
  // Two pieces would be put in the wrong order, and their letters would not join.
  const pieces = RIGHT_TO_LEFT.test(words) ? [words] : [letters.slice(0, split).join(""), letters.slice(split).join("")];
  const name = html("span", { class: "name" }, ...pieces.map((piece) => html("span", { dir: "auto" }, piece)));
  return letters.length + 10 <= room ? [name, amount(node.bytes, node.isEstimate)] : [name];
}

function flameDetail(node, root) {
  const name = node.frame || node.isMerged || node.zone.path === "/" ? nameText(node.name) : pathText(node.zone.path);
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
  const notes = ["Click or tap a box to zoom, and one above it to go back. A striped box holds several small ones. Keys: arrows, Enter, Esc."];
  if (!report.stacks) notes.push("For the calls inside each zone, build with the feature “stacks” and run with HEAPZONES=stacks.");
  if (areEstimates) notes.push("Figures with ~ are estimates from samples.");
  return notes.join(" ");
}

function showFlame() {
  const host = byId("flame-boxes");
  const search = byId("flame-search");
  let measure = 0;
  /** `top` is the node that fills the width, and `chosen` the box that the keys start from. */
  let root, top, chosen, rows;
  const boxOf = new WeakMap();
  const describe = (box) => byId("flame-detail").replaceChildren(...flameDetail(box.node, root));

  function boxElement(box, depth, pixels) {
    const { node, left, width, mark } = box;
    const kind = node.isMerged ? "merged" : !node.frame ? "zone" : node.frame.library ? "library" : "call";
    const tint = node.parent ? colour(node.zone) : "var(--rest)";
    const style = `--left:${100 * left}%;width:${100 * width}%;--depth:${depth};--tint:${tint}`;
    const label = `${node.name}, ${node.isEstimate ? "about " : ""}${size(node.bytes)}`;
    const element = html("button", { type: "button", class: `${kind} ${mark}`, style, tabindex: -1, "aria-label": label });
    if (width * pixels >= LEAST_LABEL) element.append(...boxLabel(node, width * pixels));
    boxOf.set(element, box);
    return element;
  }

  function draw() {
    const pixels = Math.max(host.clientWidth, 1);
    const wanted = flameSearch(matcher(search));
    const hadFocus = host.contains(document.activeElement);
    rows = layOut(top, LEAST_BOX / pixels, wanted);
    rows.forEach((row, depth) => {
      for (const box of row) {
        box.mark = !wanted ? "" : box.node.isFound(wanted) ? "found" : box.holdsMatch ? "holds-match" : "dim";
        box.element = boxElement(box, depth, pixels);
      }
    });
    const lastMatch = rows.findLastIndex((row) => wanted && row.some((box) => box.mark !== "dim"));
    byId("flame-view").style.cssText = `--rows:${rows.length};--rows-to-last-match:${lastMatch + 1}`;
    const boxes = rows.flat();
    host.replaceChildren(...boxes.map((box) => box.element));
    choose(boxes.find((box) => box.node === chosen?.node) ?? boxes.find((box) => box.node === top), hadFocus);
  }

  function choose(box, takeFocus = true) {
    if (!box) return;
    chosen?.element.setAttribute("tabindex", -1);
    chosen = box;
    box.element.setAttribute("tabindex", 0);
    if (takeFocus) box.element.focus();
    describe(box);
  }

  function zoom(node) {
    [top, chosen] = [node, null];
    draw();
  }

  function tellFound() {
    const wanted = flameSearch(matcher(search));
    byId("flame-found").replaceChildren();
    if (!wanted) return;
    const finds = root.finds(wanted).filter((find) => find.bytes > 0);
    const bytes = Math.min(root.width, sum(finds, (find) => find.bytes));
    const found = ["Found in ", amount(bytes, finds.some((find) => find.isEstimate)), ` (${share(bytes, root.width)}).`];
    byId("flame-found").append(...(bytes ? found : ["Nothing found."]));
  }

  /** Makes the tree anew, and zooms as far along the old way as the new tree goes. */
  function rebuild() {
    const way = [];
    for (let node = top; node?.parent; node = node.parent) if (!node.isMerged) way.unshift(node.id);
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

  const boxAt = (event) => boxOf.get(event.target.closest("button"));
  host.onclick = (event) => boxAt(event) && zoom(boxAt(event).node);
  host.onpointermove = (event) => describe(boxAt(event) ?? chosen);
  host.onpointerleave = () => describe(chosen);
  host.onkeydown = (event) => {
    const row = rows.find((row) => row.includes(chosen));
    const beside = (step) => choose(row[row.indexOf(chosen) + step]);
    onKey(event, {
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
      ArrowUp: () => choose(chosen.above),
      ArrowDown: () => choose(rows.flat().find((box) => box.above === chosen)),
      Escape: () => zoom(root),
    });
  };

  byId("flame-note").textContent = flameNote();
  rebuild();
  onNewWidth(host, draw);
}
