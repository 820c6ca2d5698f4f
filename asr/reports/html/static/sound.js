// Decoding and playing a passage. Times are seconds into the recording.

const SAMPLE_RATE = 16000;
let speakers, playing;

const decodeClip = (bytes) => new OfflineAudioContext(1, 1, SAMPLE_RATE).decodeAudioData(bytes.buffer);

function stopSound() {
  playing?.stop();
  playing = null;
}

// Call this when a part of the page is closed.
function stopSoundIn(node) {
  if (node.querySelector(".playhead")) stopSound();
}

// `show` gets the time on every frame, and null at the end.
function playSound(buffer, passage, from, to, show) {
  stopSound();
  [from, to] = [Math.max(from, passage.start), Math.min(to, passage.end)];
  if (to <= from) return;
  speakers ??= new AudioContext();
  const source = new AudioBufferSourceNode(speakers, { buffer });
  source.connect(speakers.destination);
  source.start(0, from - passage.start, to - from);
  source.onended = () => playing === source && stopSound();
  playing = source;
  const began = speakers.currentTime;
  (function follow() {
    show(playing === source ? from + speakers.currentTime - began : null);
    if (playing === source) requestAnimationFrame(follow);
  })();
}
