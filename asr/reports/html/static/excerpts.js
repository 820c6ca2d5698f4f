// A row's text: its errors, each among the words around it, on a line for each system.

const CONTEXT = 60; // characters on each side of an error
const EXCERPTS = 4, EXCERPT_ERRORS = 4; // excerpts shown at first, and errors in one
const LONG_ERROR = 400; // characters; the rest of an error waits for a click

// These cut at a space, where the script has them.
const head = (text, size) => (text.length > size ? `${text.slice(0, size).replace(/\s\S*$/, "")} …` : text);
const tail = (text, size) => (text.length > size ? `… ${text.slice(-size).replace(/^\S*\s/, "")}` : text);

function partLength(part) {
  if (typeof part === "string") return part.length;
  return part.sides[0].reduce((sum, piece) => sum + (piece.length ?? piece.reference.length + piece.hypothesis.length), 0);
}

// The chosen indexes of parts, as ranges [first, last] of those that lie close together.
function nearbyRanges(parts, chosen) {
  const ranges = [];
  let held = 0;
  for (const index of chosen) {
    const range = ranges.at(-1);
    const between = range && parts.slice(range[1] + 1, index).reduce((sum, part) => sum + partLength(part), 0);
    if (range && between <= 2 * CONTEXT && held++ < EXCERPT_ERRORS) range[1] = index;
    else (ranges.push([index, index]), (held = 1));
  }
  return ranges;
}

// The parts beside `index`, in the direction of `step`, up to CONTEXT characters.
function context(parts, index, step) {
  const found = [];
  let room = CONTEXT;
  for (let n = index + step; n in parts; n += step) {
    const part = parts[n];
    if (partLength(part) > room) {
      found.push(typeof part === "string" && room > 0 ? (step > 0 ? head : tail)(part, room) : " … ");
      break;
    }
    found.push(part);
    room -= partLength(part);
  }
  return step > 0 ? found : found.reverse();
}

function errorNode(error, isFound) {
  const whole = correction(error.reference, error.hypothesis);
  const node = html("span", { class: isFound?.(error) ? "found" : "" }, whole);
  if (!isFound?.(error) && error.reference.length + error.hypothesis.length > 2 * LONG_ERROR) {
    node.replaceChildren();
    fill(node, {}, [correction(head(error.reference, LONG_ERROR), head(error.hypothesis, LONG_ERROR)), " ",
      html("button", { class: "link", onclick: () => refill(node, whole) }, "Show all of this error")]);
  }
  return [" ", node, " "];
}

function excerpt(row, [first, last], isFound) {
  const parts = [...context(row.parts, first, -1), ...row.parts.slice(first, last + 1), ...context(row.parts, last, 1)];
  const partNode = (part, system) => typeof part === "string" ? part : [" ",
    html("span", { class: part.changed ? "changed" : "" },
      part.sides[system].map((piece) => (typeof piece === "string" ? piece : errorNode(piece, isFound)))), " "];
  return html("div", { class: "excerpt" }, row.systems.map((_, system) =>
    html("div", { dir: "auto" }, row.systems.length > 1 && html("b", { class: "system" }, "AB"[system]),
      parts.map((part) => partNode(part, system)))));
}

// It shows the errors that were searched for, or else where two systems differ, or else all errors.
function rowText(row, isFound) {
  const where = (test) => row.parts.flatMap((part, index) => (part.sides && test(part) ? [index] : []));
  const wrong = where(() => true);
  const found = where((part) => isFound && errorsIn(part).some(isFound));
  const changed = where((part) => part.changed);
  const node = html("div", {});
  const link = (label, ...shown) => [html("button", { class: "link", onclick: () => show(...shown) }, label), " "];

  function show(chosen, limit) {
    const ranges = nearbyRanges(row.parts, chosen);
    const noun = chosen === changed ? "differences" : "errors";
    refill(node,
      wrong.length ? ranges.slice(0, limit).map((range) => excerpt(row, range, isFound))
        : html("div", { dir: "auto" }, head(row.parts.join(""), 3 * CONTEXT)),
      ranges.length > limit && link(`Show all ${grouped(chosen.length)} ${noun}`, chosen, Infinity),
      chosen.length < wrong.length && link("Show every error", wrong, Infinity),
      row.systems.map(({ failure }) => failure && html("div", { class: "note" }, failure)));
  }
  show([found, changed].find((each) => each.length) ?? wrong, EXCERPTS);
  return node;
}
