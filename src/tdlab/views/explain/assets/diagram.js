// The backup diagram of one update, drawn as in the book but with time running to the right.

const MOST_LINKS = 10;
const MOST_OUTCOMES = 5;
const AXIS = 44;

const segment = (name, [x1, y1], [x2, y2]) => svg("line", { class: name, x1, y1, x2, y2 });
const stateNode = (x) => dot("state", [x, AXIS], 7);
const actionNode = (place) => dot("action", place, 3.8);
const ring = (name, place) => square(name, place, 16);
const caption = (x, y, text) => label("faint", [x, y], 11, text);

// The actions of a state that the target looks at without their being taken.
function fan(x, reach, terms, isLast) {
  const isRow = terms.some((term) => term.kind === "max" || term.kind === "mean");
  const count = isRow ? 3 : Math.min(terms.length, isLast ? 6 : 4);
  const offsets = range(0, count).map((at) =>
    isLast ? (at - (count - 1) / 2) * 14 : (at % 2 ? 1 : -1) * (at < 2 ? 17 : 33),
  );
  const leaves = offsets.map((offset) => [x + reach, AXIS + offset]);
  const isMax = terms.some((term) => term.kind === "max");
  const names = [isMax && BEST, terms.some((term) => term.kind === "mean") && "mean"].filter(
    Boolean,
  );
  const arc = `M${x + reach * 0.55},${AXIS - 11}q6,11 0,22`;
  return [
    leaves.map((leaf) => [segment("read", [x, AXIS], leaf), dot("action read", leaf, 3.8)]),
    isMax && svg("path", { class: "read", d: arc }),
    isLast && names.map((name, at) => caption(x + reach + 26, AXIS + 13 * at, name)),
  ];
}

// A state of the path, the estimates read there, and the action that leads on from it.
function station(update, moment, x, reach) {
  const isLast = moment === update.last;
  if (isLast && moments[moment].ending === "terminated") return square("end", [x, AXIS], 14);
  const read = update.estimates.filter((it) => it.table && (it.moment ?? update.last) === moment);
  const ofState = read.filter((it) => it.kind === "value" && it.action === null);
  const taken = read.filter(
    (it) => it.kind === "value" && it.moment !== null && it.action === moments[moment].action,
  );
  const others = read.filter((it) => !ofState.includes(it) && !taken.includes(it));
  const next = [x + reach, AXIS];
  return [
    fan(x, reach, others, isLast && !taken.length),
    (!isLast || taken.length > 0) && [
      segment("", [x, AXIS], next),
      dot(taken.length ? "action read" : "action", next, 3.8),
    ],
    taken.length > 0 && ring("bootstrap-mark", next),
    stateNode(x),
    ofState.length > 0 && square("bootstrap-mark", [x, AXIS], 22),
  ];
}

// The moments to draw after the first. Of a long return, only the start and the end.
function stops({ first, last }) {
  return last - first <= MOST_LINKS
    ? range(first + 1, last + 1)
    : [...range(first + 1, first + 7), ...range(last - 2, last + 1)];
}

// The estimate that is updated.
function root(update, reach) {
  const start = [24 + reach, AXIS];
  return [
    segment("", [24, AXIS], start),
    stateNode(24),
    actionNode(start),
    update.action === null ? square("changed-mark", [24, AXIS], 22) : ring("changed-mark", start),
  ];
}

function framed(width, top, bottom, ...children) {
  const attributes = { class: "diagram", role: "img", "aria-label": "The backup diagram" };
  attributes.viewBox = `0 ${top} ${width} ${bottom - top}`;
  return canvas(width, bottom - top, attributes, children);
}

// What the model expects to follow: the likeliest states, the others as one, and an ending.
function outcomes({ estimates }) {
  const chance = (terms) => terms.reduce((sum, term) => sum + term.weight, 0) / gamma;
  const named = estimates.filter((it) => it.table).toSorted((a, b) => b.weight - a.weight);
  const shown = named.slice(0, named.length > MOST_OUTCOMES ? MOST_OUTCOMES - 1 : MOST_OUTCOMES);
  const others = estimates.filter((term) => !shown.includes(term));
  const leaf = (term) => [
    fan(230, 36, [term], true),
    stateNode(230),
    label("faint name", [308, AXIS], 11, `in state ${stateName(term.state)}`),
  ];
  return [
    ...shown.map((term) => [chance([term]), leaf(term)]),
    [chance(others), label("faint name", [224, AXIS], 11, "other states")],
    [1 - chance(estimates), square("end", [230, AXIS], 14)],
  ].filter(([p]) => p > 1e-6);
}

// An update from a model branches to every outcome, where one from experience follows a path.
function modelDiagram(update) {
  const branches = outcomes(update);
  const middle = 22 * Math.max(branches.length - 1, 0);
  const drawn = branches.map(([p, leaf], at) => {
    const down = 44 * at - middle;
    return [
      segment("", [64, AXIS], [170, AXIS + down]),
      svg(
        "g",
        { transform: `translate(0 ${down})` },
        segment("", [170, AXIS], [222, AXIS]),
        label("", [194, AXIS - 10], 11.5, number(p, 3)),
        leaf,
      ),
    ];
  });
  return framed(500, AXIS - middle - 22, AXIS + middle + 22, drawn, root(update, 36));
}

function diagram(update) {
  if (update.fromModel) return modelDiagram(update);
  const shown = update.rewards.length ? stops(update) : [];
  const branches = update.estimates.some((it) => it.kind === "share");
  const foot = AXIS + (branches ? 46 : 32);
  const link = Math.min(110, 510 / Math.max(shown.length, 1));
  const reach = Math.min(link * 0.4, 36);
  const lastUsed =
    update.terms.findLast((term) => isReward(term) && term.weight !== 0)?.moment ?? 0;
  const links = shown.map((moment, at) => {
    const x = 24 + (at + 1) * link;
    const from = x - link + reach;
    const skipped = moment - (shown[at - 1] ?? update.first) > 1;
    const text = skipped ? "⋯" : number(moments[moment].reward, link < 80 ? 2 : 4);
    return svg(
      "g",
      { class: moment > lastUsed ? "unused" : "" },
      segment(skipped ? "gap" : "", [from + 4, AXIS], [x, AXIS]),
      label("", [(from + x) / 2 + 1, AXIS - 14], 11.5, text),
      station(update, moment, x, reach),
      caption(x, foot, `t=${moments[moment].time}`),
    );
  });
  const unknown = !shown.length && [
    segment("gap", [32 + reach, AXIS], [150, AXIS]),
    caption(270, AXIS, "a target that the rule works out by itself"),
  ];
  const width = shown.length ? 24 + shown.length * link + reach + 44 : 400;
  const when = update.first !== null && caption(24, foot, `t=${moments[update.first].time}`);
  return framed(width, branches ? 4 : 18, foot + 8, links, root(update, reach), when, unknown);
}
