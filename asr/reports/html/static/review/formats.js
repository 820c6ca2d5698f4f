// A transcript as JSON, text, SRT or VTT, as asr/transcripts/writers.py writes them.

const PARAGRAPH_PAUSE = 2, BREATH = 0.5; // seconds
const LONG_PARAGRAPH = 600; // characters; past this, the end of a sentence and a breath will do

const printable = (text) => text.replace(/[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\p{Cs}]/gu, " ");
const prefix = (label) => (label ? `${printable(label)}: ` : "");
const fullClock = (seconds) => {
  const milliseconds = Math.round(seconds * 1000);
  return String(Math.floor(milliseconds / 3_600_000)).padStart(2, "0") + new Date(milliseconds).toISOString().slice(13, 23);
};

// The segments that have text, in the order spoken and grouped into paragraphs.
function paragraphsOf(segments) {
  let length = 0;
  return runsOf(spokenSegments(segments), (last, next) => {
    length += lengthOf(last.text);
    const isLong = length > LONG_PARAGRAPH && SENTENCE_END.test(last.text);
    const parts = labelOf(last) !== labelOf(next) || next.start - last.end >= (isLong ? BREATH : PARAGRAPH_PAUSE);
    if (parts) length = 0;
    return parts;
  });
}

function toText(transcript, { timestamps }) {
  return paragraphsOf(transcript.segments).map((segments) => {
    const time = timestamps ? `[${fullClock(segments[0].start).slice(0, -4)}] ` : "";
    return `${time}${prefix(labelOf(segments[0]))}${joinTexts(segments.map(({ text }) => printable(text)))}\n`;
  }).join("\n");
}

function toSubtitles(transcript, layout, point, escape) {
  return makeCues(transcript, layout).map(({ start, end, label, lines }, n) => {
    const [first, ...rest] = lines.map(printable);
    const text = [(prefix(label) + first).trimEnd(), ...rest].filter(Boolean).join("\n");
    return `${n + 1}\n${`${fullClock(start)} --> ${fullClock(end)}`.replaceAll(".", point)}\n${escape(text)}\n\n`;
  }).join("");
}

// CRC-32, by which a reader can tell whether a text was edited after it was saved.
function checksum(text) {
  let sum = -1;
  for (const byte of new TextEncoder().encode(text.trim().replace(/\s+/g, " "))) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return (~sum >>> 0).toString(16).padStart(8, "0");
}

function toJson(transcript) {
  const segments = transcript.segments.map((segment) => ({ ...segment, checksum: checksum(segment.text) }));
  return `${JSON.stringify({ ...transcript, segments, checksum: checksum(transcript.text) })}\n`;
}

const WRITERS = {
  json: toJson,
  txt: toText,
  // SRT has no escapes. An invisible word joiner keeps tags, codes and arrows from being read.
  srt: (transcript, layout) => toSubtitles(transcript, layout, ",", (text) => text.replace(/(?<=[<{\\])|(?<=--)(?=>)/g, "\u2060")),
  vtt: (transcript, layout) => `WEBVTT\n\n${toSubtitles(transcript, layout, ".", (text) =>
    text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"))}`,
};
