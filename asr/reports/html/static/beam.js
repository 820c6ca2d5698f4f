// The beam as a tree: a column for each step, with its best candidates from the top down.

const NODE = { width: 132, height: 22, across: 158, down: 36, top: 20, letters: 10 }; // pixels, but for letters

function beamDrawing({ first_step: firstStep, before, steps }) {
  const x = (step) => 16 + step * NODE.across;
  const y = (row) => NODE.top + row * NODE.down + NODE.height / 2;
  const path = (node) => ["other", "hypothesis", "reference", "both"][2 * node.on_reference + node.on_hypothesis];
  const edges = [], nodes = [];
  steps.forEach((candidates, step) => {
    nodes.push(svg("text", { class: "step", x: x(step), y: 11 }, `token ${firstStep + step + 1}`));
    candidates.forEach((node, row) => {
      if (node.parent !== null) {
        const from = x(step - 1) + NODE.width, middle = (from + x(step)) / 2;
        const d = `M${from} ${y(node.parent)}C${middle} ${y(node.parent)} ${middle} ${y(row)} ${x(step)} ${y(row)}`;
        edges.push(svg("path", { class: path(node), d }));
      }
      const letters = [...tokenText(node.token)];
      const label = letters.length > NODE.letters ? `${letters.slice(0, NODE.letters - 1).join("")}…` : letters.join("");
      const fate = node.kept ? "kept" : "dropped";
      nodes.push(svg("g", { class: `${path(node)} ${fate}`, transform: `translate(${x(step)} ${y(row)})` },
        svg("title", {}, `"${node.token}": rank ${node.rank}, sum ${fixed(node.total, 2)}, ${fate}`),
        svg("rect", { y: -NODE.height / 2, width: NODE.width, height: NODE.height, rx: 5 }),
        svg("text", { x: 7, y: 4 }, label),
        // A text that fell far below the others is drawn right under them, so its rank is given.
        node.rank > row + 1 && svg("text", { class: "step", x: 2, y: 22 }, `rank ${grouped(node.rank)}`),
        svg("text", { class: "total", x: NODE.width - 6, y: 4 }, fixed(node.total, 1))));
    });
  });
  const size = { width: x(steps.length) - 20, height: y(Math.max(...steps.map((each) => each.length))) + 2 };
  const key = [["both", "both texts"], ["reference", "fixed"], ["hypothesis", "as written"], ["dropped", "dropped"]];
  return [
    html("p", { class: "note" }, before.trim() ? `After “${before.trim()}”. ` : "From the start. ",
      "Numbers are sums so far. ", key.map(([name, label]) => html("span", { class: `key ${name}` }, label))),
    html("div", { class: "wide" }, svg("svg", { class: "beam", role: "img", "aria-label": "The beam", ...size }, edges, nodes)),
  ];
}
