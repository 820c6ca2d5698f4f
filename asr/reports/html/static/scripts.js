// Writing systems that put no spaces between words, as asr/text/scripts.py has them.

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]/u;
const WIDE_PUNCTUATION = /[\u3000-\u303f・\uff00-\uffef]/;

// What goes between two runs of text: a space, unless the script uses none.
function separator(before, after) {
  const edges = [[...before.slice(-2)].at(-1), [...after.slice(0, 2)][0]];
  return edges.includes(undefined) || edges.every((edge) => UNSPACED.test(edge) || WIDE_PUNCTUATION.test(edge)) ? "" : " ";
}

const joinTexts = (texts) => texts.map((text, n) => separator(texts[n - 1] ?? "", text) + text).join("");
