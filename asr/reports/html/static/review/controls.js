// What the buttons and the keys do.

const LEAD = 0.1; // seconds played before a word, since its start is only an estimate
const BEFORE = 1.5, AFTER = 1; // seconds played around a doubtful word

let isTyping = false; // in the word's box, since it got the focus
let hasMoved = false; // from the first word, which is chosen at the start and mustn't be stepped over
let lastSaved = NO_EDITS;

const focusText = () => byId("text").focus({ preventScroll: true });
const hear = (word) => play(word.start - BEFORE, word.end + AFTER);
const doubtfulWords = (threshold = doubtThreshold()) => ordered.filter((word) => isDoubtful(word, threshold));

// The search's other candidates, and the word as it was written if that has been replaced.
function candidatesOf(word) {
  const texts = [...(word.original.alternatives ?? []).map((text) => text.trim()), writtenText(word)];
  return [...new Set(texts)].filter((text) => text !== textOf(word));
}

function showEditor() {
  if (!isTyping) byId("word").value = textOf(chosen);
  refill(byId("candidates"), candidatesOf(chosen).map((text, n) =>
    html("button", { onclick: () => setText(text) }, html("kbd", {}, `${n + 1}`), " ", text ? html("bdi", {}, text) : html("i", {}, "no word"))));
  const others = edits.names.flatMap((name, speaker) => speaker === speakerOf(chosen) ? [] :
    [html("button", { style: colourOf(speaker), onclick: () => giveTo(speaker) }, "→ ", html("bdi", {}, name))]);
  refill(byId("give"), others);
  byId("moving").hidden = !others.length;
}

function showSpeakers() {
  refill(byId("speakers"), edits.names.map((name, speaker) => html("input", {
    value: name, dir: "auto", style: colourOf(speaker), "aria-label": `Name of speaker ${speaker + 1}`,
    onchange: ({ target }) => rename(speaker, target),
    onkeydown: ({ key, isComposing }) => key === "Enter" && !isComposing && focusText(),
  })));
}

function show() {
  showText();
  if (chosen) showEditor();
  byId("undo").disabled = !done.length;
  byId("redo").disabled = !undone.length;
  const kept = !isStored ? "This browser won't keep your edits: save them before you leave."
    : JSON.stringify(edits) !== NO_EDITS ? "Edits are kept in this browser." : "";
  byId("status").textContent = `${grouped(doubtfulWords().length)} left. ${kept}`;
  byId("status").classList.toggle("warning", !isStored);
}

function choose(word) {
  if (!word) return;
  chosen?.node.classList.remove("chosen");
  chosen = word;
  hasMoved = true;
  isTyping = false;
  word.node.classList.add("chosen");
  showEditor();
  bringIntoSight(word);
}

function setText(text, continues) {
  edit(() => (edits.texts[chosen.index] = text), continues);
  show();
}

function giveTo(speaker) {
  edit(() => wordsIn(byId("scope").value, chosen).forEach(({ index }) => (edits.speakers[index] = speaker)));
  show();
  bringIntoSight(chosen);
}

// Two speakers who are given the same name are saved as one.
function rename(speaker, input) {
  input.value = printable(input.value).trim() || edits.names[speaker];
  edit(() => (edits.names[speaker] = input.value));
  show();
}

function addSpeaker() {
  edit(() => {
    // In a transcript without speakers, the first gets all the words.
    if (!edits.names.length) for (const { index } of words) edits.speakers[index] = 0;
    let number = edits.names.length + 1;
    while (edits.names.includes(`Speaker ${number}`)) number++;
    edits.names.push(`Speaker ${number}`);
  });
  showSpeakers();
  show();
  byId("speakers").lastChild.focus();
  byId("speakers").lastChild.select();
}

function undoOrRedo(from, to) {
  const changed = travel(from, to);
  isTyping = false;
  showSpeakers();
  show();
  choose(changed);
}

// Goes on from the other end after the last one.
function stepToDoubt(step) {
  const cut = ordered.indexOf(chosen) + (step > 0 && hasMoved), threshold = doubtThreshold();
  const around = [...ordered.slice(cut), ...ordered.slice(0, cut)];
  const word = around[step > 0 ? "find" : "findLast"]((each) => isDoubtful(each, threshold));
  if (!word) return;
  choose(word);
  hear(word);
}

function playOrPause() {
  if (sound.paused) {
    bringIntoSight(chosen);
    return play(chosen.start - LEAD);
  }
  sound.pause();
  if (stopAt === Infinity) choose(wordAt(position()));
}

function save(format) {
  const file = new Blob([WRITERS[format](editedTranscript(), layout)], { type: "application/octet-stream" });
  // A name of its own, so that it isn't offered in place of the file that `asr` wrote.
  html("a", { href: URL.createObjectURL(file), download: `${stem}.reviewed.${format}` }).click();
  lastSaved = JSON.stringify(edits);
}

const paragraphBeside = (step) => paragraphs[paragraphs.findIndex((own) => own.includes(chosen)) + step]?.[0];
const KEYS = {
  " ": playOrPause,
  n: () => stepToDoubt(1),
  p: () => stepToDoubt(-1),
  r: () => hear(chosen),
  y: () => (setText(textOf(chosen)), stepToDoubt(1)),
  s: () => byId("scope").focus(),
  enter: () => (byId("word").focus(), byId("word").select()),
  delete: () => setText(""),
  backspace: () => setText(""),
  arrowleft: () => choose(ordered[ordered.indexOf(chosen) - 1]),
  arrowright: () => choose(ordered[ordered.indexOf(chosen) + 1]),
  arrowup: () => choose(paragraphBeside(-1)),
  arrowdown: () => choose(paragraphBeside(1)),
};

function actionOf({ key, target, ctrlKey, metaKey, altKey, shiftKey, isComposing }) {
  const name = key.toLowerCase(), command = ctrlKey || metaKey;
  if (isComposing || altKey) return null;
  if (command && name === "s") return () => (focusText(), save("json"));
  if (name === "escape") return () => (isTyping && undoOrRedo(done, []), focusText());
  if (target === byId("word") && name === "enter") return focusText;
  if (target.matches("input:not([type=range])")) return null;
  if (command) return name === "z" && (() => (shiftKey ? undoOrRedo(undone, done) : undoOrRedo(done, undone)));
  if (target.matches("button, summary, select") && [" ", "enter"].includes(name)) return null;
  if (target.matches("input, select") && name.startsWith("arrow")) return null;
  return /^[1-9]$/.test(name) ? () => byId("candidates").children[name - 1]?.click() : KEYS[name];
}

function listen() {
  addEventListener("keydown", (event) => {
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  // After a click, or if the button is gone, the keys go on working on the text.
  addEventListener("click", ({ target, detail }) => {
    if (target.closest("button:not(#add-speaker)") && (detail || !target.isConnected)) focusText();
  });
  byId("text").onclick = ({ target, detail }) => {
    const word = wordOfNode.get(target.closest("span, .who"));
    if (!word || (detail === 1 && !getSelection().isCollapsed)) return;
    choose(word);
    detail > 1 ? KEYS.enter() : play(word.start - LEAD);
  };
  Object.assign(byId("word"), {
    onfocus: () => stopAt === Infinity && sound.pause(),
    oninput: ({ target }) => {
      const continues = isTyping;
      isTyping = true;
      setText(printable(target.value).trim(), continues);
    },
    onblur: () => (isTyping = false),
  });
  byId("seek").oninput = ({ target }) => {
    stopAt = Infinity;
    seek(Number(target.value));
    choose(wordAt(Number(target.value)));
  };
  byId("seek").onkeydown = (event) => {
    const seconds = { ArrowLeft: -5, ArrowRight: 5 }[event.key];
    if (!seconds) return;
    event.preventDefault();
    event.target.value = position() + seconds;
    event.target.oninput(event);
  };
  const clicks = {
    play: playOrPause, next: KEYS.n, previous: KEYS.p, right: KEYS.y, delete: KEYS.delete, "add-speaker": addSpeaker,
    undo: () => undoOrRedo(done, undone), redo: () => undoOrRedo(undone, done),
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).onclick = action;
  for (const button of byId("save").children) button.onclick = () => save(button.value);
  byId("threshold").onchange = show;
  // The same page in another tab has been edited. Undoing here would now undo that too.
  addEventListener("storage", ({ key: changed }) => {
    if (changed !== storageKey) return;
    loadEdits();
    done.length = undone.length = 0;
    showSpeakers();
    show();
  });
  addEventListener("beforeunload", (event) => isStored || JSON.stringify(edits) === lastSaved || event.preventDefault());
}

showSpeakers();
showText();
startPlayer(follow);
if (ordered.length) {
  listen();
  chosen = ordered[0];
  show();
  focusText();
} else {
  refill(byId("text"), html("p", {}, "No speech was found."));
  for (const node of document.querySelectorAll("#top, #bottom, #keys, header .tools")) node.hidden = true;
  sound.controls = true;
}
