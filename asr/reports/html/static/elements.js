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

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

// Tab stops at only one of these, and the arrow keys move among them.
function oneTabStop(nodes) {
  const steps = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
  nodes.forEach((node, index) => {
    node.tabIndex = index ? -1 : 0;
    node.addEventListener("focus", () => nodes.forEach((other) => (other.tabIndex = other === node ? 0 : -1)));
    node.addEventListener("keydown", (event) => {
      if (!(event.key in steps) || event.altKey) return;
      event.preventDefault();
      nodes[index + steps[event.key]]?.focus();
    });
  });
}

// The bytes of an element that holds base64, if the page has it.
function bytesOf(id) {
  const text = byId(id)?.textContent;
  if (!text) return null;
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = letters.charCodeAt(n);
  return bytes;
}

// The value in an element that holds compressed JSON, or an empty list if the page has none.
async function unpack(id) {
  const bytes = bytesOf(id);
  if (!bytes) return [];
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// Null is a log-probability of minus infinity, which JSON can't hold.
const fixed = (value, digits) => (value?.toFixed(digits) ?? "-∞").replace(/^-(?=[0.]+$)/, "").replace("-", "−");
const signed = (value, digits) => (value > 0 ? "+" : "") + fixed(value, digits);
const grouped = (count) => count.toLocaleString("en");
const tokenText = (text) => text.replace(/^ /, "␣");

function clock(seconds) {
  const tenths = Math.round(seconds * 10), minutes = Math.floor(tenths / 600);
  const before = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`;
  return `${before}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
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
