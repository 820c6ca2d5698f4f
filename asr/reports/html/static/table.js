// The table of utterances. Rows enter the document a page at a time.

const PAGE = 100; // rows added at a time
const CONTEXT = 60, PIECES = 24; // characters shown on each side of an error; pieces in a row
const FORMATS = {
  count: grouped,
  percent: (value) => `${(100 * value).toFixed(1)}%`,
  margin: (value) => signed(value, 3),
  difference: (value) => signed(value, 0),
};

const { columns, filters, sort, rows } = JSON.parse(byId("table").textContent);
const names = Object.fromEntries(filters.map(([tag, label]) => [tag, label.toLowerCase()]));
const fold = (text) => text.normalize("NFKC").toLowerCase();
const collator = new Intl.Collator("en", { numeric: true });
const hasTag = (row, tag) => tag === "all" || row.tags.includes(tag);
const state = { tag: rows.some((row) => hasTag(row, filters[0][0])) ? filters[0][0] : "all", descending: true };
let matching = [], shown = 0;

rows.forEach((row, index) => {
  row.index = index;
  row.text = fold([row.id, row.speaker, row.reference, ...row.lines.map((line) => line.hypothesis)].join("\n"));
});

// Correct words, less the middle of a long run. It is cut at spaces where the script has them.
function shorten(text) {
  if (text.length <= 2.5 * CONTEXT) return text;
  return `${text.slice(0, CONTEXT).replace(/\s\S*$/, "")} … ${text.slice(-CONTEXT).replace(/^\S*\s/, "")}`;
}

function alignment({ label, pieces, failure }) {
  const parts = pieces.slice(0, PIECES).map((piece) =>
    typeof piece === "string" ? shorten(piece) : [" ", correction(...piece.map(shorten)), " "]);
  return html("div", { dir: "auto" }, label && html("b", { class: "system" }, label), parts,
    pieces.length > PIECES && " …", failure && html("span", { class: "note" }, failure));
}

const headings = [
  { label: "Utterance", name: "id", key: (row) => row.id,
    cell: (row) => html("button", { "aria-expanded": false }, row.id) },
  rows.some((row) => row.faults) && { label: "Faults", name: "faults",
    key: (row) => row.fault && 1e6 * (row.faults.search ?? 0) + (row.faults.model ?? 0),
    cell: (row) => filters.filter(([fault]) => row.faults[fault]).map(([fault]) =>
      html("span", { class: `badge ${fault}` }, `${grouped(row.faults[fault])} × ${names[fault]}`)) },
  ...columns.map(([label, format], column) => ({ label, name: "number", key: (row) => row.values[column],
    cell: (row) => row.values[column] !== null && FORMATS[format](row.values[column]) })),
  { label: "Text", name: "text", key: (row) => row.reference, cell: (row) => row.lines.map(alignment) },
].filter(Boolean);

function tableRow(row) {
  const node = html("tr", { class: "row" }, headings.map(({ name, cell }) => html("td", { class: name }, cell(row))));
  let below = null;
  node.onclick = async () => {
    node.querySelector("button").ariaExpanded = !below;
    if (below) {
      stopSound();
      below.remove();
      below = null;
      return;
    }
    const cell = html("td", { colspan: headings.length });
    node.after((below = html("tr", { class: "opened" }, cell)));
    cell.append(html("div", {}, await rowDetails(row, row.index, names, state.tag)));
  };
  return node;
}

function showMore() {
  byId("rows").append(...matching.slice(shown, (shown += PAGE)).map(tableRow));
  byId("more").hidden = shown >= matching.length;
}

function compareRows(first, second) {
  const [one, other] = [first, second].map(state.heading.key);
  if (one === null || other === null) return (one === null) - (other === null); // blanks go last
  const order = typeof one === "string" ? collator.compare(one, other) : one - other;
  return state.descending ? -order : order;
}

function update(change) {
  Object.assign(state, change);
  const query = fold(byId("search").value.trim());
  matching = rows.filter((row) => hasTag(row, state.tag) && row.text.includes(query)).sort(compareRows);
  for (const button of byId("filters").children) button.ariaPressed = button.value === state.tag;
  for (const each of headings) {
    each.node.ariaSort = each !== state.heading ? null : state.descending ? "descending" : "ascending";
  }
  byId("count").textContent = `${grouped(matching.length)} of ${grouped(rows.length)} utterances.`;
  stopSound();
  byId("rows").replaceChildren();
  shown = 0;
  showMore();
}

for (const [tag, label] of [...filters, ["all", "All"]]) {
  const count = grouped(rows.filter((row) => hasTag(row, tag)).length);
  byId("filters").append(html("button", { value: tag, onclick: () => update({ tag }) }, label, html("small", {}, count)));
}
for (const heading of headings) {
  const descending = () => (state.heading === heading ? !state.descending : !["id", "text"].includes(heading.name));
  const button = html("button", { onclick: () => update({ heading, descending: descending() }) }, heading.label);
  byId("headings").append((heading.node = html("th", { class: heading.name }, button)));
}
byId("search").oninput = () => update({});
byId("more").onclick = showMore;
update({ heading: headings.filter(({ name }) => name === "number")[sort] });
if (matching.length === 1) byId("rows").firstChild.click();
