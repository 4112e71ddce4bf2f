// The recording, and ways to show it. Labels reach the page only as text nodes.

const recording = JSON.parse(document.getElementById("recording").textContent);
const { costs, gamma, hasChoices } = recording;
const REWARD = costs ? "cost" : "reward";
const BEST = costs ? "min" : "max";

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const span = (name, ...children) => html("span", { class: name }, children);
const remark = (...children) => html("p", { class: "quiet" }, children);

function fill(node, ...children) {
  node.replaceChildren();
  return filled(node, {}, children);
}

// A block that never shrinks, so that what lies below it stays in place from step to step.
function fillSteadily(node, ...children) {
  fill(node, children);
  node.style.minHeight = `${node.getBoundingClientRect().height}px`;
}

const typeset = (text) => text.replace("+", "").replaceAll("-", "−").replace("Infinity", "∞");

function number(value, digits = 4) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e6)) {
    return typeset(value.toExponential(Math.max(digits - 2, 0)));
  }
  return typeset(String(size >= 10 ** digits ? Math.round(value) : +value.toPrecision(digits)));
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const close = (a, b) => Math.abs(a - b) <= 1e-6 * Math.max(Math.abs(a), Math.abs(b));
const range = (from, to) => Array.from({ length: Math.max(to - from, 0) }, (_, at) => from + at);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const product = (values) => values.reduce((total, value) => total * value, 1);

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size) {
  ruler.font = `${size}px system-ui, sans-serif`;
  return ruler.measureText(text).width;
}
