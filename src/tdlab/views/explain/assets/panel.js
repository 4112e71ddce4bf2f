// One method's side of the page.

const MOST_LISTED = 200;

function updateTitle(update) {
  const { recalled, first, byTrace, changes } = update;
  const when = first !== null && `step ${moments[first].time + 1}`;
  const about = recalled
    ? `planned from memory${when ? `: ${when} of episode ${moments[first].episode}` : ""}`
    : byTrace && changes.length > 1 && `δ moves ${changes.length} estimates, each by its trace`;
  const apart =
    !["Q", "V"].includes(update.table) && "one of the tables behind the estimates shown";
  return html(
    "h3",
    {},
    "Update of ",
    html("b", { class: "changed" }, estimateName(update)),
    " ",
    span("", about || apart),
  );
}

function diagramTitle({ rewards, fromModel }) {
  const above = fromModel ? "the model’s probabilities" : `${REWARD}s`;
  const faded = rewards.some((term) => term.weight === 0) && "; faded steps have weight 0";
  const key = span("", `○ state, ● action, ■ end; ${above} on top`, faded);
  return html("h3", {}, "Backup diagram ", key);
}

class Panel {
  constructor(method, timeline, role) {
    this.method = method;
    this.timeline = timeline;
    const Board = recording.grid ? GridBoard : recording.points.length ? PlaneBoard : ListBoard;
    this.board = new Board(method);
    this.working = html("div", { class: "working" });
    this.list = html("div", { class: "updates" });
    const general = span("general", "in general, G = ", span("", method.equation));
    const heading = html(
      "div",
      { class: "heading" },
      html("h2", {}, method.label),
      role && span("badge", role),
      html("p", { class: "quiet" }, span("", method.settings), method.equation && general),
    );
    const words = html("div", {}, this.working, this.list);
    this.node = html(
      "section",
      { class: "panel", "aria-label": method.label },
      heading,
      this.board.node,
      words,
    );
  }

  show(moment) {
    this.moment = moment;
    this.timeline.seek(moment);
    this.updates = this.timeline.byMoment[moment];
    this.choose(
      Math.max(
        this.updates.findIndex((update) => update.changes.length),
        0,
      ),
    );
  }

  choose(index) {
    const { method, timeline, moment, updates } = this;
    this.chosen = Math.max(Math.min(index, updates.length - 1), 0);
    const update = updates[this.chosen];
    this.board.show({ method, timeline, moment, update, changes: timeline.changesAt(moment) });
    fill(
      this.working,
      update
        ? [updateTitle(update), equations(update), diagramTitle(update), diagram(update)]
        : this.waiting(),
    );
    fill(this.list, updates.length > 1 && this.table());
    const row = this.list.querySelector("[aria-current=true]");
    if (row) this.list.scrollTop = row.offsetTop - this.list.clientHeight / 2;
  }

  waiting() {
    const next = this.timeline.updates[this.timeline.applied];
    const when = next
      ? `The next comes ${counted(next.moment - this.moment, "step")} later.`
      : "None follows in this recording.";
    return html("p", { class: "waiting" }, `No update at this step. ${when}`);
  }

  table() {
    const from = Math.max(
      Math.min(this.chosen - MOST_LISTED / 2, this.updates.length - MOST_LISTED),
      0,
    );
    const rows = this.updates.slice(from, from + MOST_LISTED).map((update, at) => {
      const figures = [update.target, update.error, update.old, update.now].map((it) => number(it));
      const cells = [estimateName(update), ...figures].map((text) => html("td", {}, text));
      const row = html("tr", { "aria-current": from + at === this.chosen }, cells);
      row.onclick = () => this.choose(from + at);
      return row;
    });
    const names = [
      `${counted(this.updates.length, "update")} at this step`,
      "target G",
      "error δ",
      "old",
      "new",
    ];
    const head = html(
      "thead",
      {},
      html(
        "tr",
        {},
        names.map((name) => html("th", {}, name)),
      ),
    );
    return html("table", {}, head, html("tbody", {}, rows));
  }
}
