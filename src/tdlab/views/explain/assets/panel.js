// One method's side of the page.

const MOST_LISTED = 200;
const GREEK = { alpha: "α", epsilon: "ε", lam: "λ", sigma: "σ", theta: "θ", kappa: "κ", beta: "β" };
const SCHEDULES = {
  visits: "falls with each visit",
  linear: "changes over the run",
  exponential: "changes over the run",
};
const actsAlone = timelines.length > 1 && !recording.isShared;

function updateTitle(update) {
  const { timeline, isPlanned, isDirect, first } = update;
  const visit = timeline.moments[first];
  const when = visit ? `, replaying step ${visit.time + 1} of episode ${visit.episode}` : "";
  const isApart = !["Q", "V"].includes(update.table);
  const about = [
    isPlanned && !isDirect && `planned from the model${when}`,
    isApart &&
      (update.critic && timeline.method.hasActor
        ? "a preference of the actor"
        : `${update.table} is not the table on the board`),
  ];
  const name = html("b", { class: "changed" }, timeline.estimateName(update));
  return html("h3", {}, "Update of ", name, " ", span("", about.filter(Boolean).join("; ")));
}

// For a method that learns its policy directly: what that is now, in the state that was just left.
function ownPolicy(timeline, moment) {
  const actions = hasChoices && timeline.method.policies[moment];
  if (!actions) return null;
  const chances = actions.map(([action, p]) => `${timeline.actionName(action)} ${number(+p, 3)}`);
  const state = timeline.stateName(timeline.moments[moment].state);
  return html(
    "p",
    { class: "policy" },
    "The policy in ",
    strong(state),
    ` is now: ${chances.join(", ")}.`,
  );
}

function settingText(name, text) {
  const gloss = SCHEDULES[text.match(/^([a-z]+):/)?.[1]];
  return span("", `${GREEK[name] ?? name} = ${text}`, gloss && span("quiet", ` (${gloss})`));
}

function heading({ method, updates }, role) {
  const { label, settings, equation } = method;
  const shown = Object.entries(settings).map((setting) => settingText(...setting));
  const byTraces = updates.some((it) => it.traces) && [
    ", and every estimate moves by ",
    span("general", italic("α δ z")),
    ", where z is its eligibility trace",
  ];
  return html(
    "div",
    { class: "heading" },
    html("h2", {}, label),
    role && span("badge", role),
    html("p", { class: "settings" }, shown, gamma !== null && span("", `γ = ${gamma}`)),
    equation && remark("In general, ", span("general", italic("G"), ` = ${equation}`), byTraces),
  );
}

class Panel {
  constructor(timeline, role) {
    const box = (name, ...children) => html("div", { class: name }, children);
    this.timeline = timeline;
    this.story = html("p", { class: "story" });
    [this.boardBox, this.picture, this.sums, this.list] = ["", "picture", "sums", "updates"].map(
      (it) => box(it),
    );
    this.diagramWidth = diagramWidth(timeline);
    const figure = box(
      "figure",
      html("h3", {}, "Backup diagram"),
      diagramKey(timeline),
      this.picture,
    );
    const hasDiagrams = timeline.updates.some((it) => !Number.isNaN(it.target));
    figure.style.width = `${this.diagramWidth}px`;
    this.node = html(
      "section",
      { class: "panel", "aria-label": timeline.method.label },
      filled(heading(timeline, role), {}, [actsAlone && this.story]),
      this.boardBox,
      box("working", hasDiagrams && figure, this.sums),
      this.list,
    );
  }

  // Draws the board at the panel's real width, so that its text keeps its size on a small screen.
  layOut() {
    const { grid } = recording;
    const MapBoard = grid?.taxi ? TaxiBoard : GridBoard;
    const Board = grid ? MapBoard : this.timeline.method.points.length ? PlaneBoard : ListBoard;
    const picked = this.board?.picked;
    this.board = Object.assign(new Board(this.timeline, this.boardBox.clientWidth), { picked });
    fill(this.boardBox, this.board.node);
    for (const node of [this.story, this.picture]) node.style.minHeight = "";
  }

  show(moment, isLive) {
    const { timeline } = this;
    this.moment = moment;
    timeline.seek(moment);
    this.updates = timeline.byMoment[moment];
    if (actsAlone) fillSteadily(this.story, (isLive ? stepStory : waitingStory)(timeline, moment));
    this.choose(this.updates.findIndex((update) => update.changes.length));
  }

  choose(index) {
    const { timeline, moment, updates } = this;
    this.chosen = Math.max(Math.min(index, updates.length - 1), 0);
    const update = updates[this.chosen];
    this.board.show({ timeline, moment, update, changes: timeline.changesAt(moment) });
    fillSteadily(
      this.picture,
      update && !Number.isNaN(update.target) && diagramOf(update, this.diagramWidth),
    );
    const working = update ? [updateTitle(update), equations(update)] : this.waiting();
    fill(this.sums, working, ownPolicy(timeline, moment - 1));
    const scroller = (content) => html("div", { class: "scroller" }, content);
    const listed = updates.length > 1 && scroller(this.table());
    fill(this.list, listed, update?.traces?.visit && scroller(traceTable(update)));
    const row = this.list.querySelector("[aria-current=true]");
    if (row) listed.scrollTop = row.offsetTop - listed.clientHeight / 2;
  }

  waiting() {
    const next = this.timeline.updates[this.timeline.applied];
    const when = next
      ? `The next comes ${counted(next.moment - this.moment, "step")} later.`
      : "None follows in this recording.";
    return html("p", { class: "waiting" }, `No update at this step. ${when}`);
  }

  table() {
    const { updates, chosen, timeline } = this;
    const from = Math.max(Math.min(chosen - MOST_LISTED / 2, updates.length - MOST_LISTED), 0);
    const rows = updates.slice(from, from + MOST_LISTED).map((update) => {
      const { G, error, decimals, least } = roundedFor(update);
      const isApart = update.critic || Number.isNaN(update.target);
      const own = isApart ? decimalsFor([update.old, update.now]) : null;
      const [old, now] = [rounded(update.old, own ?? decimals), rounded(update.now, own ?? least)];
      const figures = [G, error, old, now].map((it) => (Number.isNaN(it) ? "" : printed(it)));
      return [timeline.estimateName(update), ...figures];
    });
    const headings = [`${counted(updates.length, "update")} at this step`, "G", "δ", "old", "new"];
    const table = tableOf("choices", headings, rows);
    for (const [at, row] of [...table.tBodies[0].rows].entries()) {
      row.setAttribute("aria-current", from + at === chosen);
      row.onclick = () => this.choose(from + at);
    }
    return table;
  }
}
