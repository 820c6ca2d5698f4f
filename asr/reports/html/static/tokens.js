// Two texts' token log-probabilities, in columns that line up where the texts agree.

const BAR = 46; // pixels for the least likely token

function tokenChart({ mended, rival, columns }) {
  const lowest = Math.min(-3, ...[...mended.tokens, ...rival.tokens].map((token) => token.logprob));
  const cell = (token, same) => html("td", { class: same ? "same" : "differs" }, token && [
    html("span", { class: "token" }, tokenText(token.text)),
    html("div", { class: "bar", style: `height: ${1 + (BAR * token.logprob) / lowest}px` }),
    html("small", {}, fixed(token.logprob, 2), token.bonus && ` ${signed(token.bonus, 1)} bonus`),
  ]);
  const rows = [["mended", mended], ["rival", rival]].map(([name, scored], side) => html("tr", { class: name },
    html("th", {}, side ? "Left wrong" : "Fixed",
      html("small", {}, `score ${fixed(scored.score, 3)}`),
      html("small", {}, `log P ${fixed(scored.logprob, 2)}`),
      html("small", {}, `T = ${scored.tokens.length}`)),
    columns.map((column) => cell(scored.tokens[column[side]], column[2]))));
  const box = html("div", { class: "wide" }, html("table", { class: "tokens" }, rows));
  reveal(box, box.querySelector(".differs") ?? box);
  return box;
}
