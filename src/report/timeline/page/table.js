// A sortable table that draws a page of rows at a time, so that its cost doesn't follow the data's size.

const PAGE_ROWS = 100;

/** A column of figures. A row without the figure gets an empty cell. */
function figure(title, key, format, hint = "") {
  const cell = (row) => {
    const value = row[key];
    if (value == null) return null;
    const exact = format === size ? { title: counted(value, "byte") } : {};
    return html("span", { class: value ? "" : "zero", ...exact }, format(value));
  };
  return { title, hint, value: (row) => row[key], cell };
}

/** The button that opens and closes a row, or a gap of its width. */
function twist(row, canOpen, name) {
  if (!canOpen) return html("span", { class: "twist" });
  return html("button", { class: "twist", type: "button", "aria-expanded": !!row.open, "aria-label": name });
}

/**
 * Fills `host`, and returns a function that starts it again from the first page.
 * `arrange(compare)` gives the rows to show, in order. A column with `words` holds text.
 */
function table(host, columns, sortedBy, arrange, pageRows = PAGE_ROWS) {
  let sorted = columns.find((column) => column.title === sortedBy);
  let ascending = false;
  let limit = pageRows;
  let shown = [];

  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) => {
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

  function draw() {
    const rows = arrange(compare);
    shown = rows.slice(0, limit);
    const line = (row) => {
      const cells = columns.map((column) => html("td", style(column), column.cell(row)));
      return html("tr", row.detail ? { class: "detail" } : {}, ...cells);
    };
    body.replaceChildren(...shown.map(line));
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[columns.indexOf(sorted)].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    more.textContent = `Show more (${count(rows.length - shown.length)} left)`;
    more.hidden = rows.length <= limit;
    none.hidden = rows.length > 0;
  }

  function restart() {
    limit = pageRows;
    draw();
  }

  more.onclick = () => {
    limit *= 2;
    draw();
  };
  body.onclick = (event) => {
    const line = event.target.closest("tr");
    if (!line?.querySelector("button.twist") || !getSelection().isCollapsed) return;
    const place = line.sectionRowIndex;
    shown[place].open = !shown[place].open;
    // What was just opened must be seen, also at the foot of a page.
    limit = Math.max(limit, place + 10);
    draw();
    body.rows[place].querySelector("button.twist").focus({ preventScroll: true });
  };

  const grid = html("table", {}, html("thead", {}, html("tr", {}, ...headings)), body);
  host.append(html("div", { class: "scroll" }, grid), none, more);
  draw();
  return restart;
}
