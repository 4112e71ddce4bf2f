// Where a target averages over a state's actions, its backup diagram branches to all of them.

// One action under a state, with its name and its probability under the target policy.
function leaf(diagram, name, slot, spacing, [action, chance], isNamed) {
  const [x, y] = [diagram.x + slot * spacing, diagram.y + DROP.leaf];
  const text = diagram.timeline.actionName(action);
  return group(
    name,
    tooltip(`${text}: π = ${number(chance, 3)}`),
    segment("", [diagram.x, diagram.y], [x, y]),
    actionNode([x, y]),
    label(
      "chance",
      [x, y + 12],
      10,
      number(chance, spacing < 40 ? 2 : 3).replace(/^0\./, spacing < 40 ? "." : "0."),
    ),
    isNamed && label("faint", [x, y + 24], 10, text),
  );
}

// Every action of a state that the target averages over. The one taken leads on, unless `isLast`.
function branching(diagram, moment, isLast) {
  const { action: taken, state } = diagram.moments[moment];
  const actions = diagram.update.policies[moment];
  const leaves = actions.filter(([action]) => isLast || action !== taken);
  const left = Math.ceil(leaves.length / 2);
  const slotOf = (at) => (isLast ? at - (leaves.length - 1) / 2 : at - left + (at >= left));
  const spacing = Math.min(70, diagram.width / (isLast ? leaves.length : 2 * left + 1));
  const isNamed = actions.every(
    ([it]) => textWidth(diagram.timeline.actionName(it), 10) <= spacing - 1,
  );
  const read = diagram.readAt(moment);
  const isRead = (action, chance) =>
    read.some((it) => it.action === action) ||
    (chance > 0 && diagram.matters(moment - 1) && diagram.update.estimates.some((it) => !it.table));
  const spine = !isLast && actions.find(([action]) => action === taken);
  const hidden = diagram.timeline.method.widths[state] - actions.length;
  return [
    leaves.map((it, at) =>
      leaf(diagram, isRead(...it) ? "leaf read" : "leaf unused", slotOf(at), spacing, it, isNamed),
    ),
    spine &&
      leaf(
        diagram,
        diagram.matters(moment) || isRead(taken, 0) ? "taken" : "taken unused",
        0,
        spacing,
        spine,
        isNamed,
      ),
    spine && isRead(taken, 0) && square("bootstrap-mark", [diagram.x, diagram.y + DROP.leaf], 13),
    hidden > 0 && label("faint start", [0, diagram.y], 10, `+${hidden} more actions`),
  ];
}
