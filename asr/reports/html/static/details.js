// What opens under a row: the texts, and for each passage its sound, its scores and its errors.

const AROUND = 0.5; // seconds played on each side of an error

// A <details> whose content is made when it is first opened.
function folded(className, open, heading, content) {
  const node = html("details", { class: className }, html("summary", {}, heading));
  node.addEventListener("toggle", async () => fill(node, {}, [await content()]), { once: true });
  node.addEventListener("toggle", () => node.open || stopSoundIn(node));
  node.open = open;
  return node;
}

// A test of whether an error is one that the table's view asks for. It is null where all are.
function wantedErrors(passages, { tag, isFound, error: number }) {
  const errors = passages.flatMap((passage) => passage.errors);
  const hasTag = (error) => error.fault === tag || `cause-${error.cause}` === tag;
  const tests = [(error) => error.number === number, (error) => hasTag(error) && isFound?.(error), isFound, hasTag];
  return tests.find((test) => test && errors.some(test)) ?? null;
}

// `names` has the name of each fault and cause, and `view` is what the table is filtered by.
async function rowDetails(row, names, view) {
  const passages = await unpack(`details-${row.index}`);
  const isWanted = wantedErrors(passages, view);
  const wanted = passages.filter((passage) => !isWanted || passage.errors.some(isWanted));
  const content = (passage) => passageDetails(passage, `clip-${row.index}-${passages.indexOf(passage)}`, names, isWanted);
  const heading = (passage) => [
    html("b", {}, `${clock(passage.start)} to ${clock(passage.end)} `),
    passage.errors.map((error) => html("span", { class: "fix" }, marked(error, isWanted, CONTEXT))),
  ];
  const list = html("div", {});
  const show = (some) => refill(list,
    some.map((each) => folded("passage", each === wanted[0], heading(each), () => content(each))),
    some.length < passages.length && html("p", {},
      html("button", { class: "link", onclick: () => (stopSoundIn(list), show(passages)) }, `Show all ${grouped(passages.length)} passages`)));
  const label = (system) => (row.systems.length > 1 ? "AB"[system] : "Hypothesis");
  const texts = [["Reference", row.reference], ...row.systems.map((each, system) => [label(system), each.hypothesis])];
  return [
    passages.length === 1 ? await content(passages[0]) : show(wanted),
    html("dl", {}, texts.map(([name, text]) => [html("dt", {}, name), html("dd", { dir: "auto" }, text)]),
      row.fault && [html("dt", {}, "As a whole"), html("dd", {}, html("span", { class: `badge ${row.fault}` }, names[row.fault]))]),
  ];
}

const marked = (error, isWanted, size) => html("span", { class: isWanted?.(error) ? "found" : "" },
  correction(head(error.reference, size), head(error.hypothesis, size)));

async function passageDetails(passage, clipId, names, isWanted) {
  const clip = bytesOf(clipId);
  const buffer = clip && (await decodeClip(clip).catch(() => null));
  const first = passage.errors.find((error) => isWanted?.(error)) ?? passage.errors[0];
  const { view, play } = buffer ? spectrogram(buffer, passage, first) : {};
  const player = (label, from, to) => play && html("button", {
    class: "play",
    onclick: (event) => (event.preventDefault(), play(from, to)),
  }, `▶ ${label}`);
  return [
    buffer
      ? [html("p", { class: "note" }, player("Play all", passage.start, passage.end), " ",
          html("button", { onclick: stopSound }, "■ Stop"),
          " What was said is above, and what the recognizer heard is below. Click a word to hear it."), view]
      : html("p", { class: "note silence" }, clip ? "This browser can't decode Opus audio." : passage.silence),
    passage.errors.map((error) => {
      const heading = [
        player(clock(Math.max(error.start, passage.start)), error.start - AROUND, error.end + AROUND) ?? clock(error.start), " ",
        marked(error, isWanted, Infinity), " ",
        buffer && (error.start < passage.start - AROUND || error.end > passage.end + AROUND) &&
          html("span", { class: "note" }, `It lasts from ${clock(error.start)} to ${clock(error.end)}, so its start and its end are shown apart. `),
      ];
      if (!error.fault) return html("p", { class: "error" }, heading);
      heading.push(html("span", { class: "badge cause" }, names[`cause-${error.cause}`]),
        html("span", { class: `badge ${error.fault}` }, names[error.fault]));
      if (error.margin !== null) heading.push(` margin ${signed(error.margin, 3)}`, error.close && " (close: within rounding)");
      heading.push(html("span", { class: "evidence" }, error.evidence.join(" ")));
      if (!error.columns.length) return html("p", { class: "error" }, heading);
      return folded("error", error === first, heading, () => [
        html("h2", {}, "Log-probability of each token"), tokenChart(error),
        error.beam?.steps.length && [html("h2", {}, "The beam, where the two texts part"), beamDrawing(error.beam)],
      ]);
    }),
    passage.windows.map(windowScores),
  ];
}

function windowScores(window) {
  const number = (tag, text) => html(tag, { class: "number" }, text);
  const rows = [["Reference", window.reference], ["Hypothesis", window.hypothesis]].map(([label, scored]) =>
    scored && html("tr", {}, html("th", {}, label), number("td", fixed(scored.score, 3)),
      number("td", fixed(scored.logprob, 2)), html("td", { dir: "auto" }, scored.text)));
  return html("table", { class: "scores" },
    html("tr", {}, html("th", {}), number("th", "Score"), number("th", "log P"), html("th", {}, "The whole window, as it was scored")), rows);
}
