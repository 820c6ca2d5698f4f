// Playing the recording. Times are seconds into the recording; the page's audio has only the part
// that was transcribed, without its gaps.

const sound = document.body.appendChild(html("audio", { preload: "auto" }));
let stretches = beginnings; // where each begins: [in the recording, in the audio]
let stopAt = Infinity;

function position() {
  const [recording, audio] = stretches.findLast((each) => each[1] <= sound.currentTime);
  return recording + sound.currentTime - audio;
}

function seek(seconds) {
  const n = Math.max(0, stretches.findLastIndex((each) => each[0] <= seconds));
  const [recording, audio] = stretches[n];
  sound.currentTime = Math.min(audio + Math.max(0, seconds - recording), stretches[n + 1]?.[1] ?? Infinity);
}

function play(from, to = Infinity) {
  if (!sound.src) return;
  if (sound.error) sound.load(); // the cause may have passed, as with headphones that were off
  seek(from);
  stopAt = to;
  sound.play().catch(() => {}); // a pause came first, or `onerror` reports the cause
}

function askForRecording(reason) {
  byId("no-audio").querySelector("span").textContent = reason;
  byId("no-audio").hidden = false;
}

// `show` gets the position whenever it changes.
function startPlayer(show) {
  let frame;
  function tick() {
    cancelAnimationFrame(frame);
    if (position() >= stopAt) sound.pause();
    byId("play").textContent = sound.paused ? "▶ Play" : "❚❚ Pause";
    byId("time").textContent = `${clock(position()).slice(0, -2)} / ${clock(Number(byId("seek").max)).slice(0, -2)}`;
    byId("seek").value = position();
    show(position());
    if (!sound.paused) frame = requestAnimationFrame(tick);
  }
  // A tab that is out of sight gets no frames, but it does get `timeupdate`.
  for (const name of ["play", "pause", "timeupdate"]) sound.addEventListener(name, tick);
  Object.assign(byId("seek"), { min: transcript.start, max: transcript.start + transcript.duration });
  byId("speed").onchange = () => (sound.playbackRate = sound.defaultPlaybackRate = Number(byId("speed").value));
  sound.onerror = () => askForRecording("This browser can't play that audio, or has no sound output.");
  sound.onplaying = () => (byId("no-audio").hidden = true);
  byId("recording").onchange = ({ target }) => {
    if (!target.files.length) return;
    stretches = [[0, 0]];
    sound.src = URL.createObjectURL(target.files[0]);
    byId("no-audio").hidden = true;
  };
  const pieces = [...document.querySelectorAll("script.audio")];
  if (pieces.length) sound.src = URL.createObjectURL(new Blob(pieces.map(({ id }) => bytesOf(id)), { type: "audio/ogg" }));
  else askForRecording("This page has no audio.");
  for (const piece of pieces) piece.remove();
  tick();
}
