// Estimates as colours, on one scale for both methods, and as rows of labelled numbers.

const MOST_ROWS = 8;
const MOST_CHIPS = 8; // of a longer row, half as many are shown

const scale = { low: 0, high: 0 };
for (const timeline of timelines) {
  timeline.survey((value) => {
    if (!Number.isFinite(value)) return;
    scale.low = Math.min(scale.low, value);
    scale.high = Math.max(scale.high, value);
  });
}

// Blue is good and amber is bad. The square root keeps the first small changes visible.
function colour(value) {
  const strength = Math.sqrt(Math.min(Math.abs(value) / Math.max(scale.high, -scale.low), 1)) || 0;
  const full = value > 0 !== costs ? [94, 164, 214] : [238, 166, 66];
  return `rgb(${full.map((part) => Math.round(255 + (part - 255) * strength))})`;
}

function colourKey(name) {
  const { low, high } = scale;
  const stops = range(0, 21).map((at) => colour(low + ((high - low) * at) / 20));
  const ramp = html("span", {
    class: "ramp",
    style: `background: linear-gradient(90deg, ${stops})`,
  });
  return low < high && span("", `${name}: ${number(low, 2)}`, ramp, number(high, 2));
}

const actionNames = recording.methods.flatMap((method) => Object.values(method.actions));
const widestName = Math.max(0, ...actionNames.map((name) => textWidth(name, 13)));
document.body.style.setProperty("--chip-width", `${Math.ceil(widestName) + 68}px`);

const reads = (term, state, action) => term.state === state && [null, action].includes(term.action);

function chip(view, state, action, value) {
  const changed = view.changes.some((it) => it.state === state && it.action === action);
  const isBest = value === view.timeline.best(state);
  const read = view.update?.estimates.some(
    (term) => reads(term, state, action) && (term.kind !== "max" || isBest),
  );
  const name = action === null ? "V" : view.timeline.actionName(action);
  const kind = changed ? "changed" : read ? "bootstrap" : "";
  const attributes = { class: `chip ${kind}`, style: `background: ${colour(value)}` };
  return {
    kind,
    value,
    node: html("div", attributes, span("", name), html("b", {}, number(value))),
  };
}

function valueRow(view, state) {
  const { timeline } = view;
  const width = timeline.method.widths[state];
  const chips = [...timeline.rows.get(state)].map((entry) => chip(view, state, ...entry));
  const better = (a, b) => (costs ? a.value - b.value : b.value - a.value);
  const kept = chips.toSorted((a, b) => b.kind.length - a.kind.length || better(a, b));
  const room = width > MOST_CHIPS ? MOST_CHIPS / 2 : MOST_CHIPS;
  const shown = chips.filter((it) => kept.indexOf(it) < room).map((it) => it.node);
  const hidden = timeline.method.learnsQ ? width - shown.length : 0;
  const here = state === timeline.moments[view.moment].state;
  return html(
    "div",
    { class: "row" },
    span(here ? "name here" : "name", here && "● ", timeline.stateName(state)),
    html("div", { class: "chips" }, shown, hidden > 0 && span("quiet", `+${hidden} more`)),
  );
}

const valueRows = (view, states) =>
  html(
    "div",
    { class: "rows" },
    states.map((state) => valueRow(view, state)),
  );

// Without a grid: every state if there are few, or else the latest, with the update's own.
class ListBoard {
  constructor() {
    this.node = html("div");
  }

  show(view) {
    const { rows, moments, method } = view.timeline;
    if (![...rows.values()].some((row) => row.size)) return fill(this.node);
    let states = [...rows.keys()];
    const isAll = states.length <= MOST_ROWS;
    if (!isAll) {
      const recent = new Set();
      for (let at = view.moment; at >= 0 && recent.size < MOST_ROWS; at--) {
        if (moments[at].ending !== "terminated") recent.add(moments[at].state);
      }
      states = [...recent];
      if (view.update && !recent.has(view.update.state)) states.splice(-1, 1, view.update.state);
    }
    const title = isAll ? "The states visited" : "The latest states, newest first";
    const hint = span("", method.learnsQ && " with each action’s estimate");
    states = states.filter((state) => rows.get(state).size && method.widths[state]);
    fillSteadily(this.node, html("h3", {}, title, hint), valueRows(view, states), legend(false));
  }
}
