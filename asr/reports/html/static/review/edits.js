// The transcript, and a person's edits to it. The transcript itself is never changed.

const UNDO_STEPS = 500;

const { transcript, key, stem, beginnings, layout } = await unpack("data");
const storageKey = `asr-review-${key}`;
const labels = [...new Set(transcript.segments.map(labelOf).filter(Boolean))];
// Every word, with its index here, that of its segment, and that of its speaker in `edits.names`.
const words = transcript.segments
  .flatMap((segment, n) => segment.words.map((word) => ({ original: word, segment: n, speaker: labels.indexOf(labelOf(segment)) })))
  .map((word, index) => ({ ...word, index, start: word.original.start, end: word.original.end }));

// `texts` and `speakers` go by a word's index. A word that was only confirmed is in `texts` too.
const NO_EDITS = JSON.stringify({ texts: {}, speakers: {}, names: labels });
const undone = [], done = []; // earlier and later values of `edits`, as JSON
let edits, isStored = true;

function loadEdits() {
  try {
    edits = JSON.parse(localStorage.getItem(storageKey) ?? NO_EDITS);
  } catch {
    edits = JSON.parse(NO_EDITS);
    isStored = false; // the browser's settings forbid storage
  }
}

function storeEdits() {
  try {
    localStorage.setItem(storageKey, JSON.stringify(edits));
    isStored = true;
  } catch {
    isStored = false;
  }
}

// `continues` makes it a part of the step before, as each key is while a word is typed.
function edit(change, continues = false) {
  if (!continues && done.push(JSON.stringify(edits)) > UNDO_STEPS) done.shift();
  undone.length = 0;
  change();
  storeEdits();
}

// Undo or redo a step. Returns the first word that it changed, if any.
function travel(from, to) {
  if (!from.length) return null;
  const before = edits;
  to.push(JSON.stringify(edits));
  edits = JSON.parse(from.pop());
  storeEdits();
  return words.find(({ index }) => before.texts[index] !== edits.texts[index] || before.speakers[index] !== edits.speakers[index]);
}

const writtenText = (word) => word.original.word.trim();
const textOf = (word) => edits.texts[word.index] ?? writtenText(word);
const speakerOf = (word) => edits.speakers[word.index] ?? word.speaker; // -1 for none
const isChecked = (word) => word.index in edits.texts;
const spaceBefore = (word) => word.original.word.match(/^\s*/)[0];

// The segments, each cut where its speaker now changes. `parts` are entries of `words`.
function currentSegments() {
  return runsOf(words, (last, next) => last.segment !== next.segment || speakerOf(last) !== speakerOf(next)).map((parts) => {
    const segment = transcript.segments[parts[0].segment];
    return {
      ...segment,
      start: parts[0].original === segment.words[0] ? segment.start : parts[0].start,
      end: parts.at(-1).original === segment.words.at(-1) ? segment.end : parts.at(-1).end,
      speaker: edits.names[speakerOf(parts[0])] ?? null,
      text: parts.length === segment.words.length ? segment.text : parts.map(({ original }) => original.word).join("").trim(),
      parts,
    };
  });
}

// What a word has become: none, one or several, which share its time by their lengths.
// A person has checked them, so they are no longer doubtful.
function editedWords(word) {
  if (!isChecked(word)) return [word.original];
  const texts = textOf(word).match(/\S+/g) ?? [], total = texts.join("").length;
  const time = (count) => toMillisecond(word.start + ((word.end - word.start) * texts.slice(0, count).join("").length) / total);
  return texts.map((text, n) =>
    ({ ...word.original, word: (n ? " " : spaceBefore(word)) + text, start: time(n), end: time(n + 1), probability: 1, alternatives: [] }));
}

function editedTranscript() {
  const segments = currentSegments()
    .map(({ parts, ...segment }) => {
      const own = parts.flatMap(editedWords).map((word) => ({ ...word, speaker: segment.speaker }));
      return { ...segment, words: own, text: own.map(({ word }) => word).join("").trim() };
    })
    .filter(({ text }) => text)
    .map((segment, id) => ({ ...segment, id }));
  if (words.every((word) => textOf(word) === writtenText(word))) return { ...transcript, segments };
  const { n_best: _, ...rest } = transcript; // it would begin with the old text
  const settings = { ...transcript.settings, ...(transcript.n_best && { n_best: 1 }) };
  return { ...rest, settings, segments, text: joinTexts(segments.map(({ text }) => text)) };
}

loadEdits();
