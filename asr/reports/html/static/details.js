// What opens under a row: the texts, and for each passage its sound, its scores and its errors.

const AROUND = 0.5; // seconds played on each side of an error

async function unpack(id) {
  const bytes = bytesOf(id);
  if (!bytes) return [];
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// `names` has each fault's name, and `chosen` is the one that the table is filtered by, if any.
async function rowDetails(row, index, names, chosen) {
  const passages = await unpack(`details-${index}`);
  const texts = [["Reference", row.reference], ...row.lines.map((line) => [line.label ?? "Hypothesis", line.hypothesis])];
  const first = passages.find((each) => each.errors.some((error) => error.fault === chosen)) ?? passages[0];
  const content = (passage, number) => passageDetails(passage, `clip-${index}-${number}`, names, chosen);
  const heading = (passage) => [
    html("b", {}, `${clock(passage.start)} to ${clock(passage.end)} `),
    passage.errors.map((error) => html("span", { class: "fix" }, correction(error.reference, error.hypothesis))),
  ];
  return [
    html("dl", {}, texts.map(([label, text]) => [html("dt", {}, label), html("dd", { dir: "auto" }, text)]),
      row.fault && [html("dt", {}, "As a whole"), html("dd", {}, html("span", { class: `badge ${row.fault}` }, names[row.fault]))]),
    passages.length === 1
      ? await content(first, 0)
      : passages.map((each, number) => folded("passage", each === first, heading(each), () => content(each, number))),
  ];
}

async function passageDetails(passage, clipId, names, chosen) {
  const clip = bytesOf(clipId);
  const buffer = clip && (await decodeClip(clip).catch(() => null));
  const { view, play } = buffer ? spectrogram(buffer, passage) : {};
  const player = (label, from, to) => play && html("button", {
    class: "play",
    onclick: (event) => (event.preventDefault(), play(from, to)),
  }, `▶ ${label}`);
  const first = passage.errors.find((error) => error.fault === chosen) ?? passage.errors[0];
  return [
    buffer
      ? [html("p", { class: "note" }, player("Play all", passage.start, passage.end), " ",
          html("button", { onclick: stopSound }, "■ Stop"),
          " What was said is above, and what the recognizer heard is below. Click a word to hear it."), view]
      : html("p", { class: "note silence" }, clip ? "This browser can't decode Opus audio." : passage.silence),
    passage.windows.map(windowScores),
    passage.errors.map((error) => {
      const heading = [
        player(clock(error.start), error.start - AROUND, error.end + AROUND) ?? clock(error.start), " ",
        correction(error.reference, error.hypothesis), " ",
      ];
      if (!error.fault) return html("p", { class: "error" }, heading);
      heading.push(html("span", { class: `badge ${error.fault}` }, names[error.fault]));
      if (error.margin !== null) heading.push(` margin ${signed(error.margin, 3)}`, error.close && " (close: within rounding)");
      heading.push(html("span", { class: "evidence" }, error.evidence.join(" ")));
      if (!error.columns.length) return html("p", { class: "error" }, heading);
      return folded("error", error === first, heading, () => [
        html("h2", {}, "Log-probability of each token"), tokenChart(error),
        error.beam?.steps.length && [html("h2", {}, "The beam, where the two texts part"), beamDrawing(error.beam)],
      ]);
    }),
  ];
}

function windowScores(window) {
  const number = (tag, text) => html(tag, { class: "number" }, text);
  const rows = [["Reference", window.reference], ["Hypothesis", window.hypothesis]].map(([label, scored]) =>
    scored && html("tr", {}, html("th", {}, label), number("td", fixed(scored.score, 3)),
      number("td", fixed(scored.logprob, 2)), html("td", { dir: "auto" }, scored.text)));
  return html("table", { class: "scores" },
    html("tr", {}, html("th", {}), number("th", "Score"), number("th", "log P"), html("th", {}, "Spelling that was scored")), rows);
}
