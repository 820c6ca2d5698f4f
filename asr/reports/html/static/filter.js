// Finding the errors on a word or a phrase.

const fold = (text) => text.normalize("NFKC").toLowerCase();
// In a script without spaces, each character is a word.
const wordsOf = (text) =>
  fold(text).replace(/['’]/g, "").replace(new RegExp(UNSPACED, "gu"), " $& ").match(/[\p{L}\p{M}\p{N}#+]+|\p{S}/gu) ?? [];

// Whether neighbouring words spell `wanted`, so that "battleaxe" finds "battle-axe" but "a" doesn't.
function spells(words, wanted) {
  return words.some((_, first) => {
    let text = "";
    for (let n = first; n < words.length && text.length < wanted.length; n++) text += words[n];
    return text === wanted;
  });
}

// A test of whether an error is on the query's words, as they were said or as they were written.
function errorTest(query) {
  const wanted = wordsOf(query).join("");
  return (error) => {
    error.words ??= [error.reference, error.hypothesis, ...error.normalized].map(wordsOf);
    return wanted !== "" && error.words.some((words) => spells(words, wanted));
  };
}

const errorsIn = (part) => part.sides?.flat().filter((piece) => typeof piece !== "string") ?? [];

// The rows with an error on the query's words. If there are none, those that hold the query at all.
// `isFound` tests an error, and is null unless the rows were found by their errors.
function findRows(rows, query) {
  if (!query) return { found: rows, isFound: null };
  const isFound = errorTest(query), folded = fold(query);
  const hasError = (row) => row.parts.some((part) => errorsIn(part).some(isFound));
  if (rows.some(hasError)) return { found: rows.filter((row) => hasError(row) || fold(row.id) === folded), isFound };
  const texts = (row) => [row.id, row.speaker, row.reference, ...row.systems.map((system) => system.hypothesis)];
  return { found: rows.filter((row) => (row.text ??= fold(texts(row).join("\n"))).includes(folded)), isFound: null };
}
