// The transcript on the page. Only the paragraphs that an edit changes are built again.

const COLOURS = ["#2457c5", "#b0501a", "#12703c", "#8a2f9e", "#0d6f7d", "#a52355", "#6b6410", "#4b5461"];
const PAUSE_SHOWN = 0.5; // seconds after its end for which a word stays lit
const SETTLING = 5; // frames after a jump in which the layout may change

const byStart = [...words].sort((one, other) => one.start - other.start);
const wordOfNode = new WeakMap();
let paragraphs = [], ordered = []; // each paragraph's words, and all the words, as the page has them
let built = new Map(); // paragraphs' elements, by all that they show
let chosen = null, playing = null, scrolling;

const colourOf = (speaker) => `--speaker: ${COLOURS[speaker % COLOURS.length] ?? "inherit"}`;
const isDoubtful = (word, threshold) => !isChecked(word) && (word.original.probability ?? 1) < threshold;
const doubtThreshold = () => Number(byId("threshold").value);

function wordClass(word, threshold) {
  if (textOf(word) !== writtenText(word)) return textOf(word).trim() ? "edited" : "deleted";
  return isDoubtful(word, threshold) ? "doubtful" : "";
}

function paragraphNode(own, threshold) {
  const speaker = speakerOf(own[0]);
  const nodes = own.map((word, n) => {
    word.node = html("span", {}, textOf(word).trim() || writtenText(word));
    word.node.className = wordClass(word, threshold);
    wordOfNode.set(word.node, word);
    const opensSegment = n && own[n - 1].segment !== word.segment;
    return [opensSegment ? separator(writtenText(own[n - 1]), writtenText(word)) : spaceBefore(word), word.node];
  });
  const heading = html("div", { class: "who" },
    html("b", { dir: "auto" }, edits.names[speaker]), " ", html("time", {}, clock(own[0].start).slice(0, -2)));
  wordOfNode.set(heading, own[0]);
  return html("section", { style: colourOf(speaker) }, heading, html("p", { dir: "auto" }, nodes));
}

function showText() {
  const threshold = doubtThreshold(), earlier = built;
  paragraphs = paragraphsOf(currentSegments()).map((segments) => segments.flatMap(({ parts }) => parts));
  ordered = paragraphs.flat();
  built = new Map(paragraphs.map((own) => {
    const speaker = speakerOf(own[0]);
    const shown = [speaker, edits.names[speaker], own.map((word) => word.index + wordClass(word, threshold) + textOf(word))].join("\n");
    return [shown, earlier.get(shown) ?? paragraphNode(own, threshold)];
  }));
  for (const [shown, node] of earlier) if (!built.has(shown)) node.remove();
  let next = byId("text").firstChild;
  for (const node of built.values()) {
    if (node === next) next = node.nextSibling;
    else byId("text").insertBefore(node, next);
  }
  chosen?.node.classList.add("chosen");
  playing?.node.classList.add("playing");
}

// Whether a word is in the part of the window between the two toolbars, give or take some pixels.
function isInSight(word, slack = 0) {
  const { top, bottom } = word.node.getBoundingClientRect();
  return top >= byId("top").getBoundingClientRect().bottom - slack && bottom <= byId("bottom").getBoundingClientRect().top + slack;
}

// Paragraphs get their true heights only when they come near, which moves the word. So look again.
function bringIntoSight(word, frames = SETTLING) {
  cancelAnimationFrame(scrolling);
  if (!isInSight(word)) word.node.scrollIntoView({ block: "center" });
  else if (frames === SETTLING) return;
  if (frames) scrolling = requestAnimationFrame(() => bringIntoSight(word, frames - 1));
}

// The last word that has begun by then, or else the first.
function wordAt(seconds) {
  let low = 0, high = byStart.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    byStart[middle].start <= seconds ? (low = middle) : (high = middle);
  }
  return byStart[low];
}

// Lights the word that is being played. The page scrolls with it, unless the reader has scrolled away.
function follow(seconds) {
  const word = wordAt(seconds);
  if (!word) return;
  if (word !== playing) {
    const isWatched = playing && !sound.paused && stopAt === Infinity && isInSight(playing, 40);
    playing?.node.classList.remove("playing");
    playing = word;
    if (isWatched) bringIntoSight(word);
  }
  word.node.classList.toggle("playing", !sound.paused && word.start <= seconds && seconds < word.end + PAUSE_SHOWN);
}

// The words around one that a `scope` of the page stands for.
function wordsIn(scope, word) {
  const at = ordered.indexOf(word);
  const belongs = (other) => other && speakerOf(other) === speakerOf(word) && (scope !== "sentence" || other.segment === word.segment);
  let first = at, last = at;
  while (!["word", "rest"].includes(scope) && belongs(ordered[first - 1])) first--;
  while (!["word", "start"].includes(scope) && belongs(ordered[last + 1])) last++;
  return ordered.slice(first, last + 1);
}
