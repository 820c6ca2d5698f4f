// A passage's spectrogram, with what was said above it and the words that were heard below.

const FRAME = 512, HOP = 80, BANDS = 160; // samples, samples, rows on the mel scale
const RANGE = 62; // decibels from the loudest point down to black
const PIXELS_A_SECOND = 150, PIXELS_A_LETTER = 7.5; // the least of the one; about the other
const PALETTE = [[10, 8, 28], [70, 18, 110], [165, 45, 120], [240, 100, 90], [254, 190, 130], [252, 253, 200]];
const TWIDDLES = Array.from({ length: FRAME }, (_, n) => (-2 * Math.PI * n) / FRAME);
const [COSINES, SINES] = [Math.cos, Math.sin].map((wave) => Float32Array.from(TWIDDLES, wave));
const REVERSED = TWIDDLES.map((_, n) => parseInt([...(n + FRAME).toString(2).slice(1)].reverse().join(""), 2));

const mel = (hertz) => Math.log1p(hertz / 700) / Math.log1p(SAMPLE_RATE / 2 / 700); // 0 to 1

// The power in each bin of a Hann-windowed frame, by a radix-2 FFT.
function powers(samples, centre) {
  const real = new Float32Array(FRAME), imaginary = new Float32Array(FRAME);
  for (let n = 0; n < FRAME; n++) {
    const at = centre - FRAME / 2 + n;
    // Pre-emphasis, or the consonants would be too faint to see.
    if (at > 0 && at < samples.length) real[REVERSED[n]] = (samples[at] - 0.95 * samples[at - 1]) * (1 - COSINES[n]);
  }
  for (let half = 1; half < FRAME; half *= 2) {
    for (let n = 0; n < FRAME; n++) {
      if (n & half) continue;
      const turn = ((n & (half - 1)) * FRAME) / (2 * half), other = n + half;
      const x = real[other] * COSINES[turn] - imaginary[other] * SINES[turn];
      const y = real[other] * SINES[turn] + imaginary[other] * COSINES[turn];
      real[other] = real[n] - x;
      imaginary[other] = imaginary[n] - y;
      real[n] += x;
      imaginary[n] += y;
    }
  }
  return real.subarray(0, FRAME / 2 + 1).map((x, bin) => x * x + imaginary[bin] ** 2);
}

function paint(samples) {
  const width = Math.ceil(samples.length / HOP);
  const bins = Array.from({ length: BANDS }, (_, row) => {
    const hertz = 700 * ((1 + SAMPLE_RATE / 2 / 700) ** (1 - row / BANDS) - 1);
    return Math.round((hertz * FRAME) / SAMPLE_RATE);
  });
  const decibels = new Float32Array(width * BANDS); // [band, frame], the highest band first
  for (let frame = 0; frame < width; frame++) {
    const power = powers(samples, frame * HOP);
    bins.forEach((bin, row) => (decibels[row * width + frame] = 10 * Math.log10(power[bin] + 1e-12)));
  }
  const loudest = decibels.reduce((most, value) => Math.max(most, value), -40);
  const image = new ImageData(width, BANDS);
  image.data.fill(255);
  decibels.forEach((value, pixel) => {
    const level = Math.max(0, 1 + (value - loudest) / RANGE) * (PALETTE.length - 1.001);
    const low = PALETTE[Math.floor(level)], high = PALETTE[Math.floor(level) + 1];
    for (let colour = 0; colour < 3; colour++) {
      image.data[4 * pixel + colour] = low[colour] + (high[colour] - low[colour]) * (level % 1);
    }
  });
  const canvas = html("canvas", { width, height: BANDS, role: "img", "aria-label": "Spectrogram" });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// Gives each label, in order of time, the first of some lines on which it has room.
function lines(count) {
  const ends = Array(count).fill(-Infinity); // seconds
  return (start, text) => {
    const free = ends.findIndex((end) => end <= start);
    const line = free < 0 ? ends.indexOf(Math.min(...ends)) : free;
    ends[line] = start + (text.length * PIXELS_A_LETTER + 6) / PIXELS_A_SECOND;
    return `--row: ${line}`;
  };
}

// Returns the view, which is scrolled to the `chosen` error, and `play(from, to)`.
function spectrogram(buffer, passage, chosen) {
  const seconds = passage.end - passage.start;
  const share = (time) => (100 * Math.min(Math.max(time - passage.start, 0), seconds)) / seconds;
  const over = ({ start, end }) => `left: ${share(start)}%; width: ${share(end) - share(start)}%`;

  function play(from, to) {
    const head = html("div", { class: "playhead" });
    track.append(head);
    playSound(buffer, passage, from, to, (time) => {
      if (time === null) return head.remove();
      head.style.left = `${share(time)}%`;
      const offset = head.offsetLeft - box.scrollLeft;
      if (offset < 0 || offset > box.clientWidth) box.scrollLeft = head.offsetLeft - 40;
    });
  }

  const canvas = paint(buffer.getChannelData(0));
  canvas.onclick = (event) => play(passage.start + (seconds * event.offsetX) / canvas.clientWidth, passage.end);
  const above = lines(2), below = lines(3);
  const marks = passage.errors.map((error) =>
    html("div", { class: error === chosen ? "mark chosen" : "mark", style: `${over(error)}; ${above(error.start, error.reference)}` },
      html("ins", { title: error.reference }, error.reference)));
  const words = passage.words.map((word) => html("button", {
    class: word.wrong ? "word wrong" : "word",
    style: `${over(word)}; ${below(word.start, word.word.trim())}`,
    title: `${word.word.trim()}: ${clock(word.start)}, probability ${word.probability?.toFixed(2) ?? "unknown"}`,
    onclick: () => play(word.start, word.end),
  }, word.word.trim()));
  oneTabStop(words);
  const ticks = [];
  for (let time = Math.ceil(passage.start); time < passage.end - 0.3; time++) {
    ticks.push(html("span", { class: "tick", style: `left: ${share(time)}%` }, clock(time).slice(0, -2)));
  }
  const scale = [1, 2, 4].map((kilohertz) =>
    html("span", { class: "hertz", style: `--height: ${mel(1000 * kilohertz)}` }, `${kilohertz} kHz`));
  const style = `min-width: ${seconds * PIXELS_A_SECOND}px; max-width: ${seconds * 4 * PIXELS_A_SECOND}px`;
  const track = html("div", { class: "track", style }, canvas, scale, marks, words, ticks);
  const box = html("div", { class: "wide" }, track);
  reveal(box, marks[passage.errors.indexOf(chosen)]);
  return { view: box, play };
}
