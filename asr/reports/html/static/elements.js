// Building elements and writing numbers. A string child is always text, and never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = (id) => document.getElementById(id);

// A <details> whose content is made when it is first opened.
function folded(className, open, heading, content) {
  const node = html("details", { class: className }, html("summary", {}, heading));
  node.addEventListener("toggle", async () => fill(node, {}, [await content()]), { once: true });
  node.open = open;
  return node;
}

// The bytes of an element that holds base64, if the page has it.
function bytesOf(id) {
  const text = byId(id)?.textContent;
  return text && Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
}

// Null is a log-probability of minus infinity, which JSON can't hold.
const fixed = (value, digits) => (value?.toFixed(digits) ?? "-∞").replace(/^-(?=[0.]+$)/, "").replace("-", "−");
const signed = (value, digits) => (value > 0 ? "+" : "") + fixed(value, digits);
const grouped = (count) => count.toLocaleString("en");
const tokenText = (text) => text.replace(/^ /, "␣");

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

const correction = (reference, hypothesis) => [
  hypothesis && html("del", { dir: "auto" }, hypothesis),
  hypothesis && reference && " ",
  reference && html("ins", { dir: "auto" }, reference),
];

// Once it is on the page, scroll a wide box sideways to one of its children.
function reveal(box, child) {
  requestAnimationFrame(() => {
    const offset = child.getBoundingClientRect().left - box.getBoundingClientRect().left;
    if (offset < 0 || offset > 0.7 * box.clientWidth) box.scrollLeft += offset - box.clientWidth / 3;
  });
}
