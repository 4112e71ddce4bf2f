// The backup diagram of one update, as the book draws it: time runs down from the updated estimate.

const MOST_LINKS = 10;
const MOST_TREE_LINKS = 5;
const MOST_LEAVES = 9;
const [TREE_WIDTH, PATH_WIDTH] = [300, 236];
const DROP = { action: 19, link: 42, leaf: 32, leafLabels: 26, treeLink: 86 };

const branches = (update) => update.fromModel || Object.keys(update.policies).length > 0;
const diagramWidth = ({ updates }) => (updates.some(branches) ? TREE_WIDTH : PATH_WIDTH);

const stateNode = (place) => dot("state", place, 7);
const actionNode = (place) => dot("action", place, 3.8);
const endNode = (place) => square("end", place, 13);
const subscripted = (letter, index) => [
  letter,
  svg("tspan", { dy: 3, "font-size": 8.5 }, `${index}`),
];
const tooltip = (text) => svg("title", {}, text);

class Diagram {
  constructor(update, width) {
    this.update = update;
    this.timeline = update.timeline;
    this.moments = update.timeline.moments;
    this.width = width;
    this.x = width === TREE_WIDTH ? width / 2 : 72;
    this.y = 14; // of the next state to draw
    this.parts = [];
  }

  // Text to the right of the spine, if there is room for it.
  aside(name, y, text, gap = 15) {
    const fits = textWidth(text, 11) <= this.width - this.x - gap;
    return fits && label(`start ${name}`, [this.x + gap, y], 11, text);
  }

  state(moment) {
    const { x, y } = this;
    const { state, time } = this.moments[moment];
    const name = this.timeline.stateName(state);
    return [
      filled(stateNode([x, y]), {}, [tooltip(name)]),
      label("faint end", [x - 15, y - 3], 11, subscripted("S", time)),
      this.aside("faint", y - 3, name),
    ];
  }

  // The edge from an action down to the next state, with its reward.
  reward(moment, from, to) {
    const { time, reward } = this.moments[moment];
    const text = [
      subscripted(costs ? "C" : "R", time),
      svg("tspan", { dy: -3 }, ` = ${number(reward, 3)}`),
    ];
    return [
      segment("", [this.x, from], [this.x, to - 7]),
      label("start", [this.x + 15, to - 17], 11, text),
    ];
  }

  // The action that was taken in the state being drawn.
  action(moment) {
    const { x, y } = this;
    const text = hasChoices && this.timeline.actionName(this.moments[moment].action);
    const place = [x, y + DROP.action];
    const fits = text && textWidth(text, 10) <= x - 14;
    return [
      segment("", [x, y + 7], place),
      filled(actionNode(place), {}, [text && tooltip(text)]),
      fits && label("faint end", [x - 13, place[1] + 2], 10, text),
    ];
  }

  readAt(moment) {
    const { estimates, last } = this.update;
    return estimates.filter((it) => it.table && (it.moment ?? last) === moment);
  }

  // Whether any of the target comes from beyond the action taken at this moment.
  matters(moment) {
    const { terms, last } = this.update;
    return terms.some(
      (it) => it.weight !== 0 && it.kind !== "average" && (it.moment ?? last) > moment,
    );
  }

  // The maximum, or the mean, over a state's actions.
  fan([x, y], count, kinds, reach = 40) {
    const shown = Math.min(count, MOST_LEAVES);
    const ends = range(0, shown).map((at) => [
      x + reach * ((2 * at) / (shown - 1 || 1) - (shown > 1)),
      y + 28,
    ]);
    const arc = `M${x - reach * 0.6},${y + 15}q${reach * 0.6},8 ${reach * 1.2},0`;
    return group(
      "read",
      ends.map((end) => [segment("", [x, y], end), actionNode(end)]),
      kinds.includes("max") && svg("path", { d: arc }),
    );
  }

  // What the target reads at a state, other than by an expectation.
  reads(moment) {
    const { x, y } = this;
    const { state, action: taken } = this.moments[moment];
    const read = this.readAt(moment).filter((it) => it.kind !== "share");
    const kinds = [...new Set(read.map((it) => it.kind))].filter((kind) => kind !== "value");
    const isLast = moment === this.update.last;
    const pair = read.find((it) => it.kind === "value" && it.action !== null);
    const names = kinds.map((kind) => (kind === "max" ? BEST : kind)).join(", ");
    const place = [x, y + DROP.action];
    const chosen = pair && hasChoices && this.timeline.actionName(pair.action);
    return [
      isLast &&
        kinds.length > 0 && [
          this.fan([x, y], this.timeline.method.widths[state], kinds),
          this.aside("faint", y + 20, names, 50),
        ],
      pair && (isLast || pair.action === taken) && square("bootstrap-mark", place, 14),
      pair &&
        isLast && [
          segment("", [x, y + 7], place),
          group("read", actionNode(place)),
          chosen && !kinds.length && this.aside("faint", place[1], chosen),
        ],
      read.some((it) => it.kind === "value" && it.action === null) &&
        square("bootstrap-mark", [x, y], 21),
    ];
  }

  // A state and the step that leaves it. `next` is the next moment to draw, which may skip some.
  link(moment, next) {
    const isRoot = moment === this.update.first;
    const isTree = !isRoot && moment in this.update.policies;
    const top = this.y + (isTree ? DROP.leaf + DROP.leafLabels + 5 : DROP.action);
    const bottom = this.y + (isTree ? DROP.treeLink + 4 : DROP.link + 6);
    const onward = this.matters(moment) ? "" : "unused";
    const edge =
      next > moment + 1
        ? [
            segment("gap", [this.x, top], [this.x, bottom]),
            this.aside("faint", bottom - 17, `${next - moment} steps`),
          ]
        : this.reward(next, top, bottom);
    this.parts.push(
      isTree ? branching(this, moment, false) : group(onward, this.action(moment)),
      group(onward, edge),
      group(
        isRoot || this.matters(moment - 1) ? "" : "unused",
        this.state(moment),
        !isRoot && !isTree && this.reads(moment),
      ),
      isRoot && this.subjectMark(),
    );
    this.y = bottom;
  }

  subjectMark() {
    const { x, y } = this;
    return this.update.action === null
      ? square("changed-mark", [x, y], 21)
      : square("changed-mark", [x, y + DROP.action], 14);
  }

  finalState(moment) {
    const { x, y } = this;
    const name = this.matters(moment - 1) ? "" : "unused";
    if (this.moments[moment].ending === "terminated") {
      this.parts.push(group(name, endNode([x, y]), this.aside("faint", y, "end")));
      this.y += 10;
      return;
    }
    const isTree = moment in this.update.policies;
    this.parts.push(
      isTree ? branching(this, moment, true) : this.reads(moment),
      group(name, this.state(moment)),
    );
    this.y += isTree ? DROP.leaf + DROP.leafLabels + 6 : 36;
  }

  // Of a long return, only the start and the end are drawn.
  path() {
    const { first, last, policies } = this.update;
    const most = Object.keys(policies).length > 1 ? MOST_TREE_LINKS : MOST_LINKS;
    const stops =
      last - first <= most
        ? range(first, last + 1)
        : [...range(first, first + most - 1), last - 1, last];
    stops.slice(0, -1).forEach((moment, at) => this.link(moment, stops[at + 1]));
    this.finalState(last);
  }

  // The updated estimate, where no recorded step leads on from it.
  root() {
    const { x, y } = this;
    const action = [x, y + DROP.action];
    this.parts.push(
      segment("", [x, y], action),
      stateNode([x, y]),
      actionNode(action),
      this.subjectMark(),
    );
  }

  build() {
    if (this.update.rewards.length) return this.path();
    this.root();
    this.parts.push(this.aside("faint", this.y + 40, "no recorded step", 0));
    this.y += 50;
  }

  draw() {
    this.build();
    return canvas(
      this.width,
      this.y,
      { class: "diagram", role: "img", "aria-label": "The backup diagram" },
      this.parts,
    );
  }
}
