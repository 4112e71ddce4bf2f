// The recording, and ways to show it. Labels reach the page only as text nodes.

const recording = JSON.parse(document.getElementById("recording").textContent);
const { costs, gamma } = recording;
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

function fill(node, ...children) {
  node.replaceChildren();
  return filled(node, {}, children);
}

function number(value, digits = 4) {
  const size = Math.abs(value);
  const plain = size === 0 || (size >= 1e-3 && size < 1e6);
  const text = plain
    ? String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)))
    : value.toExponential(Math.max(digits - 2, 0)).replace("+", "");
  return text.replaceAll("-", "−").replace("Infinity", "∞");
}

const bracketed = (value) => (value < 0 ? `(${number(value)})` : number(value));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const close = (a, b) => Math.abs(a - b) <= 1e-6 * Math.max(Math.abs(a), Math.abs(b));
const range = (from, to) => Array.from({ length: Math.max(to - from, 0) }, (_, at) => from + at);
const stateName = (state) => recording.states[state];
const actionName = (action) => recording.actions[action];
const hasChoices = Object.keys(recording.actions).length > 1;

function estimateName({ table, state, action }) {
  return `${table}(${stateName(state)}${action === null ? "" : `, ${actionName(action)}`})`;
}
