// The backup diagrams of traces and of models, and the choice among the kinds.

const MOST_TRACE_LINKS = 4;
const MOST_OUTCOMES = 4;

class TraceDiagram extends Diagram {
  build() {
    this.earlierSteps();
    this.path();
  }

  // The backward view: the steps before the updated one, each with the trace by which δ reaches it.
  earlierSteps() {
    const { first, traces } = this.update;
    const from = first - Math.min(this.moments[first].time, MOST_TRACE_LINKS);
    const rowAt = (moment) => {
      const { state, action } = this.moments[moment];
      return traces.rows.find((it) => it.state === state && [null, action].includes(it.action));
    };
    for (const moment of range(from, first)) {
      const { x, y } = this;
      const row = rowAt(moment);
      const isRenewed = row && range(moment + 1, first + 1).some((later) => rowAt(later) === row);
      const text = isRenewed ? "visited again below" : `z = ${number(row?.z ?? 0, 3)}`;
      const step = [this.action(moment), segment("", [x, y + DROP.action], [x, y + DROP.link - 7])];
      this.parts.push(
        group(row ? "earlier" : "earlier unused", step, this.state(moment)),
        this.aside(isRenewed ? "faint" : "trace", y + 13, text),
      );
      this.y += DROP.link;
    }
    if (from < first) {
      const arrow = svg("path", {
        class: "backward",
        d: `M4,${this.y + 14}V18m-3.5,7l3.5,-7l3.5,7`,
      });
      this.parts.push(arrow, label("trace", [4, 8], 12, "δ"));
    }
    this.parts.push(this.aside("trace", this.y + 13, `z = ${number(traces.rows[0].z, 3)}`));
  }
}

class ModelDiagram extends Diagram {
  // What the model expects to follow: the likeliest states, the others as one, and an ending.
  outcomes() {
    const { estimates } = this.update;
    const chance = (terms) => sum(terms.map((term) => term.weight)) / (gamma ?? 1);
    const named = estimates.filter((it) => it.table).toSorted((a, b) => b.weight - a.weight);
    const shown = named.slice(0, named.length > MOST_OUTCOMES ? MOST_OUTCOMES - 1 : MOST_OUTCOMES);
    return [
      ...shown.map((term) => ({
        p: chance([term]),
        term,
        text: this.timeline.stateName(term.state),
      })),
      { p: chance(estimates.filter((term) => !shown.includes(term))), text: "others" },
      { p: 1 - chance(estimates), text: "end", isEnd: true },
    ].filter(({ p }) => p > 1e-6);
  }

  // An update from a model branches to every outcome, where one from experience follows a path.
  build() {
    const outcomes = this.outcomes();
    const spacing = Math.min(90, this.width / outcomes.length);
    const y = this.y + 72;
    this.root();
    for (const [at, { p, term, text, isEnd }] of outcomes.entries()) {
      const x = this.x + (at - (outcomes.length - 1) / 2) * spacing;
      const width = term && this.timeline.method.widths[term.state];
      this.parts.push(
        segment("", [this.x, this.y + DROP.action], [x, y - 24]),
        label("chance", [x, y - 16], 10, number(p, 3)),
        term &&
          term.action === null &&
          term.kind !== "value" &&
          this.fan([x, y], width, [term.kind], 18),
        filled(isEnd ? endNode([x, y]) : stateNode([x, y]), {}, [tooltip(text)]),
        textWidth(text, 10) < spacing && label("faint name", [x, y + 42], 10, text),
      );
    }
    this.y = y + 50;
  }
}

function diagramOf(update, width) {
  const isTraced = update.traces?.visit && update.rewards.length > 0;
  const Kind = update.fromModel ? ModelDiagram : isTraced ? TraceDiagram : Diagram;
  return new Kind(update, width).draw();
}

function diagramKey(timeline) {
  const any = (test) => timeline.updates.some(test);
  return remark(
    "○ state, ● action, ■ end.",
    any((it) => it.traces?.visit) && " δ passes back to earlier steps by their traces z.",
    any((it) => Object.keys(it.policies).length) &&
      " Under each action is its probability π. Whatever is faded has weight 0.",
    any((it) => it.fromModel) && " Above each outcome is its probability in the model.",
  );
}
