// The marks that the boards and the backup diagram share.

const BOARD_WIDTH = 590;

const polyline = (name, points) => svg("polyline", { class: name, points: points.join(" ") });
const dot = (name, [cx, cy], r) => svg("circle", { class: name, cx, cy, r });
const square = (name, [x, y], side) =>
  svg("rect", { class: name, x: x - side / 2, y: y - side / 2, width: side, height: side });
const label = (name, [x, y], size, text) =>
  svg("text", { class: name, x, y, "font-size": size }, text);
const canvas = (width, height, attributes, ...children) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, width, height, ...attributes }, children);

function legend(hasPath, ...more) {
  const key = (mark, text) => span("", canvas(14, 14, {}, mark), text);
  return html(
    "div",
    { class: "legend quiet" },
    key(dot("agent", [7, 7], 5.5), "agent"),
    key(square("changed-mark", [7, 7], 11), "changed"),
    hasPath &&
      key(
        polyline("path", [
          [0, 7],
          [14, 7],
        ]),
        `${REWARD}s used`,
      ),
    key(square("bootstrap-mark", [7, 7], 11), "bootstrap"),
    more,
  );
}

// The states that an update draws its rewards from, in order.
function statesUsed(update) {
  const used = update?.rewards.findLast((term) => term.weight !== 0);
  if (!used || update.fromModel) return [];
  return moments.slice(update.first, used.moment + 1).map((it) => it.state);
}

const bootstrapStates = (update) =>
  [...new Set(update?.estimates.map((term) => term.state))].filter((state) => state !== undefined);
