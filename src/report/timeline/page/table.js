// A table that sorts, filters and opens rows. It draws a page of rows at a time, and each row once,
// so that its cost doesn't follow the data's size.

const MORE_ROWS = 100;
const LISTED_PARTS = 3;

/** A column of figures. A row without the figure gets an empty cell. */
function figureColumn(title, key, format, hint) {
  const cell = (row) => (row[key] == null ? null : html("span", row[key] ? {} : { class: "zero" }, format(row[key])));
  return { title, hint, value: (row) => row[key] ?? -1, cell };
}
const bytesColumn = (title, key, hint) => figureColumn(title, key, amount, hint);
const countColumn = (title, key, hint) => figureColumn(title, key, count, hint);

/** A column of users' text, which `show` makes a node of. */
function wordsColumn(title, key, show) {
  const cell = (row) => (row[key] == null ? quiet("–") : show(row[key], row));
  return { title, words: true, value: (row) => row[key] ?? "", cell };
}

/** A cell that starts with the button that opens and closes its row, or with a gap of that width. */
function opener(row, canOpen, name, ...content) {
  const twist = canOpen
    ? html("button", { class: "twist", type: "button", "aria-expanded": !!row.open, "aria-label": name })
    : html("span", { class: "twist" });
  return html("div", { class: "cell" }, twist, ...content);
}

/**
 * Keeps each table's headings in view. They stick below the page's header, but can't from inside a box
 * that scrolls. So only a table that is too wide gets such a box, and they then stick to its top.
 */
function fitTables() {
  document.documentElement.style.setProperty("--header", `${document.querySelector("header").offsetHeight}px`);
  const boxes = [...document.querySelectorAll(".scroll")];
  const areTooWide = boxes.map((box) => box.firstChild.offsetWidth > box.offsetWidth);
  boxes.forEach((box, at) => box.classList.toggle("too-wide", areTooWide[at]));
}

const collator = new Intl.Collator("en", { numeric: true });

/**
 * Shows `rows` in the element `id`. The options are:
 *
 * - `sortedBy`: the title of the column that orders the rows at first. Without it they keep their order.
 * - `texts(row)`: what the filter of the table's section looks in.
 * - `parts(row)`: rows that make up a part of one. The first few in the table's order stand under it.
 * - `aside(row)`: words from a late column, which stand under the row's name while that column may be out of view.
 * - `details(row)`: the rows that stand under an open one. One with `wide()` has only that cell.
 * - `arrange(found, compare)`: the rows to show, in order, where sorting those found is not enough.
 * - `page`: how many rows it draws at first.
 */
function table(id, rows, columns, options = {}) {
  const { texts, parts, aside, details, arrange = (found, compare) => found.sort(compare), page = 15 } = options;
  const filter = texts && byId(id).closest("section").querySelector("input");
  let sorted = columns.find((column) => column.title === options.sortedBy);
  let ascending = false;
  let limit, listed, lines;

  const compare = (a, b) => {
    if (!sorted) return 0;
    const [x, y] = [sorted.value(a), sorted.value(b)];
    return (sorted.words ? collator.compare(x, y) : x - y) * (ascending ? 1 : -1);
  };
  const style = (column) => (column.words ? { class: "words" } : {});
  const headings = columns.map((column) => {
    const button = html("button", { type: "button", title: column.hint ?? "" }, column.title);
    const heading = html("th", { scope: "col", ...style(column) }, button);
    heading.onclick = () => {
      ascending = column === sorted ? !ascending : !!column.words;
      sorted = column;
      restart();
    };
    return heading;
  });
  const body = html("tbody");
  const more = html("button", { class: "more", type: "button" });
  const none = html("p", { class: "note" }, "Nothing to show.");

  function lineOf(row) {
    const cells = row.wide
      ? [html("td", { class: "wide", colspan: columns.length }, row.wide())]
      : columns.map((column) => html("td", style(column), column.cell(row)));
    if (aside?.(row)) cells[0].dataset.aside = aside(row);
    return html("tr", row.isDetail ? { class: "detail" } : {}, ...cells);
  }

  function list() {
    const matches = matcher(filter);
    const found = rows.filter((row) => !matches || matches(texts(row)));
    const asDetails = (rows) => rows.map((detail) => ({ ...detail, isDetail: true }));
    const largestParts = (row) => (row.parts ??= asDetails(parts(row))).sort(compare).slice(0, LISTED_PARTS);
    const under = (row) => [...(parts ? largestParts(row) : []), ...(details && row.open ? (row.details ??= asDetails(details(row))) : [])];
    listed = arrange(found, compare).flatMap((row) => [row, ...under(row)]);
  }

  /** Leaves the lines that stay where they are, with the focus and the selection. */
  function draw() {
    lines = new Map(listed.slice(0, limit).map((row) => [row, lines.get(row) ?? lineOf(row)]));
    const wanted = new Set(lines.values());
    for (const line of [...body.children]) if (!wanted.has(line)) line.remove();
    let next = body.firstChild;
    for (const line of wanted) {
      if (line === next) next = next.nextSibling;
      else body.insertBefore(line, next);
    }
    more.textContent = `Show more (${count(listed.length - wanted.size)} left)`;
    more.hidden = listed.length <= limit;
    none.hidden = listed.length > 0;
    fitTables();
  }

  function restart() {
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[columns.indexOf(sorted)]?.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    [limit, lines] = [page, new Map()];
    list();
    draw();
  }

  more.onclick = () => {
    limit += MORE_ROWS;
    draw();
  };
  body.onclick = (event) => {
    const line = event.target.closest("tr");
    const twist = line?.querySelector("button.twist");
    // A drag that selects some of the row's text ends in a click too.
    const isSelecting = event.target !== twist && !getSelection().isCollapsed && line?.contains(getSelection().focusNode);
    if (!twist || isSelecting) return;
    const row = listed[line.sectionRowIndex];
    row.open = !row.open;
    twist.setAttribute("aria-expanded", row.open);
    const before = listed.length;
    list();
    // What was just opened must be seen, also at the foot of a page.
    limit += Math.max(0, Math.min(listed.length - before, 10));
    draw();
  };
  filter?.addEventListener("input", restart);

  const grid = html("table", {}, html("thead", {}, html("tr", {}, ...headings)), body);
  byId(id).append(html("div", { class: "scroll" }, grid), none, more);
  restart();
}
