// The table of utterances. Rows enter the document a page at a time.
// What it shows is kept in the address, so that links lead to it and the Back button restores it:
// #show=TAG&find=WORDS&sort=COLUMN&order=up, and #row=INDEX&error=INDEX for one error.

const PAGE = 100; // rows added at a time
const TYPING = 150; // milliseconds without a key before the table is filtered
const FORMATS = {
  count: grouped,
  percent: (value) => `${(100 * value).toFixed(1)}%`,
  margin: (value) => signed(value, 3),
  difference: (value) => signed(value, 0),
};

const { columns, filters, sort, rows } = JSON.parse(byId("table").textContent);
const names = Object.fromEntries(filters.map(([tag, label]) => [tag, label.toLowerCase()]));
const collator = new Intl.Collator("en", { numeric: true });
const hasTag = (row, tag) => tag === "all" || row.tags.includes(tag);
const openRows = new Set(); // that the reader opened; they stay open when the filter changes
let view, matching = [], shown = 0, typing;

rows.forEach((row, index) => (row.index = index));

const headings = [
  { label: "Utterance", name: "id", key: (row) => row.id,
    cell: (row) => html("button", { "aria-expanded": false }, row.id) },
  rows.some((row) => row.faults) && { label: "Faults", name: "faults",
    key: (row) => row.fault && 1e6 * (row.faults.search ?? 0) + (row.faults.model ?? 0),
    cell: (row) => filters.filter(([fault]) => row.faults[fault]).map(([fault]) =>
      html("span", { class: `badge ${fault}` }, `${grouped(row.faults[fault])} × ${names[fault]}`)) },
  ...columns.map(([label, format], column) => ({ label, name: "number", key: (row) => row.values[column],
    cell: (row) => row.values[column] !== null && FORMATS[format](row.values[column]) })),
  { label: "Text", name: "text", key: (row) => row.reference, cell: (row) => !view.row && rowText(row, view.isFound) },
].filter(Boolean);

function tableRow(row) {
  const node = html("tr", { class: "row" }, headings.map(({ name, label, cell }) =>
    html("td", { class: name, "data-label": label }, cell(row))));
  let below = null;
  async function open() {
    const cell = html("td", { colspan: headings.length });
    node.after((below = html("tr", { class: "opened" }, cell)));
    node.querySelector("button").ariaExpanded = true;
    fill(cell, {}, await rowDetails(row, names, view));
  }
  function close() {
    stopSoundIn(below);
    below.remove();
    below = null;
    node.querySelector("button").ariaExpanded = false;
  }
  node.onclick = (event) => {
    if (event.target.matches(".link")) return;
    below ? openRows.delete(row) : openRows.add(row);
    below ? close() : open();
  };
  byId("rows").append(node);
  if (matching.length === 1 || openRows.has(row)) open();
}

function showMore() {
  matching.slice(shown, (shown += PAGE)).forEach(tableRow);
  byId("more").hidden = shown >= matching.length;
}

function compareRows(first, second) {
  const [one, other] = [first, second].map(view.heading.key);
  if (one === null || other === null) return (one === null) - (other === null); // blanks go last
  const order = typeof one === "string" ? collator.compare(one, other) : one - other;
  return view.descending ? -order : order;
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const number = (name) => (given.has(name) ? Number(given.get(name)) : null);
  const usual = rows.some((row) => hasTag(row, filters[0][0])) ? filters[0][0] : "all";
  return {
    tag: [...Object.keys(names), "all"].find((tag) => tag === given.get("show")) ?? usual,
    query: given.get("find") ?? "",
    heading: headings[number("sort")] ?? headings.filter(({ name }) => name === "number")[sort],
    descending: given.get("order") !== "up",
    row: rows[number("row")],
    error: number("error"),
  };
}

function change(values) {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries({ row: "", error: "", find: byId("search").value, ...values })) {
    value === "" ? given.delete(name) : given.set(name, value);
  }
  history.replaceState(null, "", `#${given}`);
  update();
}

function update() {
  clearTimeout(typing);
  view = readAddress();
  const query = view.query.trim();
  const { found, isFound } = findRows(view.row ? [view.row] : rows.filter((row) => hasTag(row, view.tag)), query);
  view.isFound = isFound;
  matching = found.sort(compareRows);
  if (byId("search").value !== view.query) byId("search").value = view.query;
  for (const button of byId("filters").children) button.ariaPressed = !view.row && button.value === view.tag;
  for (const each of headings) {
    each.node.ariaSort = each !== view.heading ? null : view.descending ? "descending" : "ascending";
  }
  const count = `${grouped(matching.length)} of ${grouped(rows.length)} utterances`;
  byId("count").textContent = !query ? `${count}.`
    : isFound ? `Errors on “${query}”: ${count}.` : `No error here is on “${query}”. It is in the id, speaker or text of ${count}.`;
  stopSound();
  byId("rows").replaceChildren();
  shown = 0;
  showMore();
}

function goToTable() {
  byId("utterances").classList.add("visited");
  byId("utterances").scrollIntoView();
  byId("rows").querySelector("button")?.focus({ preventScroll: true });
}

for (const [tag, label] of [...filters, ["all", "All"]]) {
  const count = grouped(rows.filter((row) => hasTag(row, tag)).length);
  byId("filters").append(html("button", { value: tag, onclick: () => change({ show: tag }) }, label, html("small", {}, count)));
}
headings.forEach((heading, column) => {
  const descending = () => (view.heading === heading ? !view.descending : !["id", "text"].includes(heading.name));
  const button = html("button", { onclick: () => change({ sort: column, order: descending() ? "" : "up" }) }, heading.label);
  byId("headings").append((heading.node = html("th", { class: heading.name }, button)));
});
for (const group of document.querySelectorAll("#filters, #headings, [data-arrow-keys]")) {
  oneTabStop([...group.querySelectorAll("button, a")]);
}
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(change, TYPING, {});
};
byId("more").onclick = showMore;
byId("skip").onclick = goToTable;
// A link to what is already shown changes nothing in the address, and must still lead to the table.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  update();
  goToTable();
});
addEventListener("hashchange", update);
addEventListener("pagehide", stopSound);
update();
