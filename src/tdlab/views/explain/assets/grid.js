// A grid or a chain, with each state's estimate, the agent, and the marks of one update.
// States may lie in several layers, of which the board shows that of the updated state.

const LETTERS = { start: "S", goal: "G", hole: "×" };
const BAR_ROOM = 90; // above a chain
const GUTTER = 18; // for the numbers of the rows and columns
const ARROW_KEYS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// As many digits as fit.
function squeezed(value, fits) {
  const short = number(+value.toFixed(2));
  const forms = [
    number(value, 3),
    number(value, 2),
    short,
    short.replace("0.", "."),
    number(value, 1),
  ];
  const form = forms.find(fits) ?? "";
  return form === "0" && value !== 0 ? "≈0" : form;
}

// Every index, or every second, fifth and so on, if their labels would touch.
function spacedOut(count, side, labelWidth) {
  const every = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((it) => it * side >= labelWidth + 4);
  return range(0, count).filter((at) => at % every === 0);
}

class GridBoard {
  constructor(timeline, width) {
    const { kinds, cells, wind } = recording.grid;
    const [rows, columns] = [kinds.length, kinds[0].length];
    this.timeline = timeline;
    this.isChain = rows === 1;
    [this.left, this.top] = this.isChain ? [0, BAR_ROOM] : [GUTTER, GUTTER];
    const room = (width - this.left - 2) / columns;
    const side = (this.side = Math.min(room, Math.max(300 / rows, 19), 70));
    this.hasArrows = timeline.method.learnsQ && hasChoices;
    this.hasNumbers = side >= 25;
    this.fontSize = Math.min(side / 3, 11);
    this.stateAt = new Map(cells.map((place, state) => [`${place}`, state]));
    this.picked = null;
    this.cells = [];
    const drawn = kinds.flatMap((row, r) => row.map((kind, c) => this.cell(kind, [r, c])));
    [this.path, this.marks] = [svg("g"), svg("g")];
    const hasFoot = this.isChain || wind.length > 0;
    this.board = canvas(
      this.left + columns * side,
      this.top + rows * side + (hasFoot ? GUTTER : 2),
      { class: "board", tabindex: 0, role: "img", "aria-label": "The grid. Arrows pick a cell." },
      drawn.map(([box]) => box),
      this.path,
      drawn.map(([, ...writing]) => writing),
      this.isChain ? this.chainNames(columns) : this.margins(rows, columns),
      this.marks,
    );
    this.board.onclick = (event) => this.click(event);
    this.board.onkeydown = (event) => this.press(event);
    this.inspector = html("div", { class: "inspector" });
    this.node = html("div", {}, this.board, this.legend(), this.inspector);
  }

  legend(...more) {
    const { wind } = recording.grid;
    const { method, updates } = this.timeline;
    return legend(
      true,
      updates.some((it) => it.traces) && legendKey(square("trace-mark", [7, 7], 8), "trace z"),
      this.hasArrows && span("", "→ greedy"),
      more,
      wind.length > 0 && span("", "↑1 wind"),
      colourKey(method.learnsQ ? `${BEST} Q` : "V"),
    );
  }

  // The numbers of the rows and columns, by which the text names a cell, and the wind.
  margins(rows, columns) {
    const { side, top } = this;
    const index = (at, place) => label("faint index", place, 10, `${at}`);
    const x = (column) => this.centre([0, column])[0];
    const blowing = side >= 16 ? [...recording.grid.wind.entries()].filter(([, it]) => it) : [];
    return [
      spacedOut(rows, side, 10).map((row) => index(row, [8, this.centre([row, 0])[1]])),
      spacedOut(columns, side, 13).map((column) => index(column, [x(column), 9])),
      blowing.map(([column, strength]) => {
        const text = `${strength > 0 ? "↑" : "↓"}${Math.abs(strength)}`;
        return label("faint", [x(column), top + rows * side + 10], Math.min(12, side / 2), text);
      }),
    ];
  }

  chainNames(columns) {
    const names = range(0, columns).map(
      (at) => this.timeline.stateName(this.stateIn([0, at], 0)) ?? "",
    );
    const widest = Math.max(...names.map((name) => textWidth(name, 11)));
    return spacedOut(columns, this.side, widest).map((column) => {
      const [x, y] = this.centre([0, column]);
      return label("faint index", [x, y + this.side / 2 + 10], 11, names[column]);
    });
  }

  centre([row, column]) {
    return [this.left + (column + 0.5) * this.side, this.top + (row + 0.5) * this.side];
  }

  corner(cell, right = -1) {
    const [x, y] = this.centre(cell);
    return [x + right * this.side * 0.3, y - this.side * 0.28];
  }

  place(state) {
    return this.centre(recording.grid.cells[state]);
  }

  stateIn(cell, layer = this.layer) {
    return this.stateAt.get(`${cell},${layer}`);
  }

  // A cell's box, and then what is written over it.
  cell(kind, cell) {
    const { side } = this;
    const [x, y] = this.centre(cell);
    const state = this.stateIn(cell, 0);
    const box = square(`cell ${kind}`, [x, y], side);
    const letter = (place, size, text) => side >= 12 && text && label("letter", place, size, text);
    if (kind === "cliff")
      return [box, side >= 12 && label("", [x, y], 11, side >= 36 ? "cliff" : "C")];
    const isEnd = recording.grid.terminal.includes(state) || kind === "goal" || kind === "hole";
    if (state === undefined || isEnd) {
      return [box, letter([x, y], Math.max(side * 0.4, 11), this.isChain ? "■" : LETTERS[kind])];
    }
    const [arrows, bar] = [svg("path"), this.isChain && svg("path", { class: "bar" })];
    const text = label("", [x, y + side * 0.27], this.fontSize);
    const stays = label("", [x, y - side * 0.14], side * 0.25);
    this.cells.push({ cell, box, arrows, text, stays, bar });
    return [
      box,
      arrows,
      text,
      stays,
      bar,
      letter(this.corner(cell), Math.max(side * 0.24, 8), LETTERS[kind]),
    ];
  }

  // Where arrows and the path meet: above the number, if there is one.
  hub(state) {
    const [x, y] = this.place(state);
    return [x, y - (this.hasNumbers ? this.side * 0.14 : 0)];
  }

  arrow(state, action, isAlone) {
    const [down, right] = recording.grid.moves[action];
    if (!down && !right) return "";
    const [x, y] = this.hub(state);
    const reach = (this.side * (this.hasNumbers ? 0.21 : 0.3)) / Math.hypot(down, right);
    const at = (along, across) => [
      x + reach * (right * along - down * across),
      y + reach * (down * along + right * across),
    ];
    const [head, wing] = isAlone ? [0.45, 0.45] : [0.72, 0.26];
    return `M${at(isAlone ? -1 : 0, 0)}L${at(1, 0)}M${at(head, wing)}L${at(1, 0)}L${at(head, -wing)}`;
  }

  bar(state, value) {
    const height = (at) =>
      BAR_ROOM - 8 - ((BAR_ROOM - 12) * (at - scale.low)) / (scale.high - scale.low || 1);
    const top = Number.isFinite(value) ? height(value) : height(0);
    return `M${this.place(state)[0] - this.side * 0.3},${height(0)}V${top}h${this.side * 0.6}V${height(0)}z`;
  }

  paint() {
    const { timeline } = this;
    const fits = (text) => textWidth(text, this.fontSize) <= this.side - 2;
    for (const { cell, box, arrows, text, stays, bar } of this.cells) {
      const state = this.stateIn(cell);
      const value = timeline.best(state);
      const greedy = this.hasArrows ? timeline.greedy(state) : [];
      const path = greedy.map((it) => this.arrow(state, it, greedy.length === 1)).join("");
      const initials = path ? [] : greedy.map((it) => timeline.actionName(it)[0].toUpperCase());
      box.style.fill = colour(value);
      filled(
        fill(text, this.hasNumbers && squeezed(value, fits)),
        { class: value ? "" : "faint" },
        [],
      );
      filled(arrows, { class: greedy.length > 1 ? "arrow tied" : "arrow", d: path }, []);
      fill(stays, initials.join(" "));
      if (bar) filled(bar, { d: this.bar(state, value), fill: colour(value) }, []);
    }
  }

  // For each state on the board, the largest size among these entries, relative to the largest of all.
  relativeSizes(entries, sizeOf) {
    const sizes = new Map();
    for (const entry of entries.filter((it) => this.shows(it.state))) {
      sizes.set(entry.state, Math.max(sizes.get(entry.state) ?? 0, Math.abs(sizeOf(entry))));
    }
    const largest = Math.max(...sizes.values());
    return [...sizes].map(([state, size]) => [state, size / largest || 0]);
  }

  // A frame for each state that changed. Where one update moves many, the frames fade with the change.
  changeMarks({ changes, update }) {
    return this.relativeSizes(changes, (it) => it.now - it.old).map(([state, size]) => {
      const opacity = update.changes.length > 1 ? 0.15 + 0.85 * Math.sqrt(size) : 1;
      return filled(square("changed-mark", this.place(state), this.side - 2), { opacity }, []);
    });
  }

  // A bar along the top of each cell that has a trace.
  traceMarks(update) {
    const { side } = this;
    return this.relativeSizes(update?.traces?.rows ?? [], (it) => it.z).map(([state, size]) => {
      const [x, y] = this.place(state);
      const [width, height] = [Math.max(side - 4, 0) * size, Math.max(side * 0.09, 2.5)];
      const box = { x: x - side / 2 + 2, y: y - side / 2 + 2, width, height };
      return svg("rect", { class: "trace-mark", ...box });
    });
  }

  agentPlace(state) {
    return this.hasNumbers ? this.corner(recording.grid.cells[state], 1) : this.place(state);
  }

  shows(state) {
    return recording.grid.cells[state][2] === this.layer;
  }

  show(view) {
    const { update } = (this.view = view);
    const { side } = this;
    const here = this.timeline.moments[view.moment].state;
    const subject = update?.state ?? here;
    this.layer = recording.grid.cells[subject][2];
    this.paint();
    const way = statesUsed(update).map((state) => this.hub(state));
    const read = bootstrapStates(update).filter((state) => this.shows(state));
    const hasMoved = update && update.old !== update.now;
    fill(this.path, polyline("path", way), this.traceMarks(update));
    fill(
      this.marks,
      this.changeMarks(view),
      hasMoved && square("changed-mark subject", this.place(subject), side - 1),
      read.map((state) => square("bootstrap-mark", this.place(state), side)),
      this.picked && square("cursor", this.centre(this.picked), side + 5),
      dot("agent", this.agentPlace(here), Math.max(side * 0.16, 4.5)),
    );
    const cell = this.picked ?? recording.grid.cells[subject].slice(0, 2);
    const hasEstimates = this.cells.some((it) => `${it.cell}` === `${cell}`);
    const estimates = hasEstimates && valueRows(view, [this.stateIn(cell)]);
    fillSteadily(this.inspector, estimates || remark("This cell has no estimates."));
  }

  click({ clientX, clientY }) {
    const toBoard = this.board.getScreenCTM().inverse();
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(toBoard);
    const cell = [y - this.top, x - this.left].map((offset) => Math.floor(offset / this.side));
    this.pick(`${cell}` === `${this.picked}` ? null : cell);
    this.board.blur(); // so that the arrow keys go on stepping
  }

  press(event) {
    const move = ARROW_KEYS[event.key];
    if (!move) return;
    const from = this.picked ?? recording.grid.cells[this.timeline.moments[this.view.moment].state];
    this.pick(move.map((by, axis) => from[axis] + by));
    event.preventDefault();
    event.stopPropagation();
  }

  pick(cell) {
    if (cell && !recording.grid.kinds[cell[0]]?.[cell[1]]) return;
    this.picked = cell;
    this.show(this.view);
  }
}
