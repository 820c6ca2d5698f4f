// Timed words to subtitle cues. These are the rules of asr/transcripts/subtitles.py, which a page
// with no server can't call. A test requires that the two write the same files.

const LONGEST_CUE = 7, SHORTEST_CUE = 1, LINGER = 0.5, CUE_PAUSE = 1; // seconds
const READING_SPEED = 17; // characters a second
const SENTENCE_END = /(?<!\b(?:Mr|Mrs|Dr|St))[.?!。？！…।؟]["'”»]?$/;
const CLAUSE_END = /[,;:，、；：—،]["'”»]?$/;
const WIDE = /[\u1100-\u115f\u2e80-\u303e\u3041-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/gu;

const lengthOf = (text) => [...text].length;
const widthOf = (text) => lengthOf(text) + (text.match(WIDE)?.length ?? 0);
const toMillisecond = (seconds) => Number(seconds.toFixed(3));
const labelOf = (segment) => segment.speaker || segment.channel || null;
const spokenSegments = (segments) => segments.filter((each) => each.text.trim()).sort((one, other) => one.start - other.start);

// The items in runs. A new run begins where `parts(last item, item)` holds.
function runsOf(items, parts) {
  const runs = [];
  items.forEach((item, n) => (!n || parts(items[n - 1], item) ? runs.push([item]) : runs.at(-1).push(item)));
  return runs;
}

function makeCues(transcript, layout) {
  const turns = runsOf(spokenSegments(transcript.segments), (last, next) => labelOf(last) !== labelOf(next));
  const cues = turns.flatMap((segments) => {
    const words = [];
    for (const { words: [first, ...rest] } of segments) {
      const text = first.word.trimStart();
      words.push({ ...first, word: separator(words.at(-1)?.word ?? "", text) + text }, ...rest);
    }
    const runs = runsOf(words.flatMap((word) => cutToFit(word, layout)), (last, next) => next.start - last.end >= CUE_PAUSE);
    return runs.flatMap((run) => divide(run, labelOf(segments[0]), layout));
  }).sort((one, other) => one.start - other.start);
  const limit = Math.floor((transcript.start + transcript.duration) * 1000) / 1000;
  return cues.map((cue, n) => {
    const reading = cue.start + Math.max(SHORTEST_CUE, lengthOf(cue.lines.join("")) / READING_SPEED);
    const end = Math.max(cue.end, Math.min(reading, cue.end + LINGER, cues[n + 1]?.start ?? limit));
    return { ...cue, end: toMillisecond(Math.min(end, cue.start + LONGEST_CUE)) };
  });
}

// A word in one piece, or in several if it is wider than a line.
function cutToFit({ word, start, end }, { lineWidth }) {
  const letters = [...word.replace(/\s+/g, " ")], pieces = [];
  const size = widthOf(letters.join("").trim()) <= lineWidth ? letters.length : Math.floor(lineWidth / 2);
  const time = (at) => start + ((end - start) / letters.length) * Math.min(at, letters.length);
  for (let first = 0; first < letters.length; first += size) {
    pieces.push({ word: letters.slice(first, first + size).join(""), start: toMillisecond(time(first)), end: time(first + size) });
  }
  return pieces;
}

// How much it disturbs a reader to break after this word.
function breakCost({ word, end }, following) {
  const punctuation = SENTENCE_END.test(word) ? 0 : CLAUSE_END.test(word) ? 1 : 4;
  const dangling = punctuation > 1 && lengthOf(word.trim()) <= 3;
  return (punctuation + dangling) * Math.max(0.1, 1 - 2 * (following.start - end));
}

// The division into cues that disturbs least, by dynamic programming.
// A choice is its `cost` and the words at which its lines `start`.
function divide(words, label, { lineWidth, maxLines }) {
  const offsets = [0];
  for (const { word } of words) offsets.push(offsets.at(-1) + widthOf(word));
  const breaks = [0, ...words.slice(1).map((word, n) => breakCost(words[n], word)), 0];
  const width = (first, stop) => offsets[stop] - offsets[first] - (first < stop && words[first].word[0] === " ");

  function wrap(first, stop, lines, indent) {
    if (lines === 1) return { cost: indent + width(first, stop) <= lineWidth ? 0 : Infinity, starts: [first] };
    let best = { cost: Infinity };
    for (let at = first + !indent; at < stop && (at === first || indent + width(first, at) <= lineWidth); at++) {
      const later = wrap(at, stop, lines - 1, 0);
      const cost = later.cost + breaks[at] / 5 + Math.abs(width(first, at) - width(at, stop) / (lines - 1)) / lineWidth;
      if (cost < best.cost) best = { cost, starts: [first, ...later.starts] };
    }
    return best;
  }

  function onFewestLines(first, stop) {
    for (let lines = 1; lines <= maxLines; lines++) {
      const wrapped = wrap(first, stop, lines, label ? widthOf(`${label}: `) : 0);
      if (wrapped.cost < Infinity) return wrapped;
    }
    return { cost: stop === first + 1 ? 0 : Infinity, starts: [first] };
  }

  const best = [{ cost: 0 }]; // for each stop, the choice for its last cue with the total cost
  for (let stop = 1; stop <= words.length; stop++) {
    let inside = 0; // the cost of sentences that end inside the cue
    for (let first = stop - 1; first >= 0; first--) {
      const seconds = words[stop - 1].end - words[first].start;
      if (best[stop] && (seconds > LONGEST_CUE || width(first, stop) >= maxLines * (lineWidth + 1))) break;
      const { cost: wrapping, starts } = onFewestLines(first, stop);
      const cost = best[first].cost + (wrapping + (1 + breaks[stop] + inside + 3 * Math.max(0, SHORTEST_CUE - seconds)));
      if (!best[stop] || cost <= best[stop].cost) best[stop] = { cost, starts };
      inside += 1.5 * (breaks[first] === 0);
    }
  }
  const cues = [];
  for (let stop = words.length; stop; stop = best[stop].starts[0]) {
    const { starts } = best[stop];
    const lines = starts.map((first, n) => words.slice(first, starts[n + 1] ?? stop).map(({ word }) => word).join("").trim());
    if (lines.some(Boolean)) cues.push({ start: words[starts[0]].start, end: words[stop - 1].end, lines, label });
  }
  return cues.reverse();
}
