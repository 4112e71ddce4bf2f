// The marks that the boards and the backup diagram share.

const polyline = (name, points) => svg("polyline", { class: name, points: points.join(" ") });
const segment = (name, [x1, y1], [x2, y2]) => svg("line", { class: name, x1, y1, x2, y2 });
const dot = (name, [cx, cy], r) => svg("circle", { class: name, cx, cy, r });
const square = (name, [x, y], side) =>
  svg("rect", { class: name, x: x - side / 2, y: y - side / 2, width: side, height: side });
const label = (name, [x, y], size, ...text) =>
  svg("text", { class: name, x, y, "font-size": size }, text);
const group = (name, ...children) => svg("g", { class: name }, children);
const canvas = (width, height, attributes, ...children) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, width, height, ...attributes }, children);

const legendKey = (mark, text) => span("", canvas(14, 14, {}, mark), text);

function legend(hasPath, ...more) {
  return html(
    "div",
    { class: "legend quiet" },
    legendKey(dot("agent", [7, 7], 5.5), recording.grid?.taxi ? "taxi" : "agent"),
    legendKey(square("changed-mark", [7, 7], 11), "changed"),
    hasPath && legendKey(segment("path", [0, 7], [14, 7]), `${REWARD}s used`),
    legendKey(square("bootstrap-mark", [7, 7], 11), "read by the target"),
    more,
  );
}

// The states that an update draws its rewards from, in order.
function statesUsed(update) {
  const used = update?.rewards.findLast((term) => term.weight !== 0);
  if (!used || update.fromModel) return [];
  return update.timeline.moments.slice(update.first, used.moment + 1).map((it) => it.state);
}

const bootstrapStates = (update) =>
  [...new Set(update?.estimates.map((term) => term.state))].filter((state) => state !== undefined);
