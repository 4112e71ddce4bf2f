// A grid or a chain, with each state's estimate, the agent, and the marks of one update.

const LETTERS = { start: "S", goal: "G", hole: "×" };

const BAR_ROOM = 90; // above a chain

// As many digits as fit.
function squeezed(value, characters) {
  const forms = [number(value, 3), number(value, 2), number(+value.toFixed(2)), number(value, 1)];
  return forms.find((form) => form.length <= characters) ?? forms[2].replace("0.", ".");
}

class GridBoard {
  constructor(method) {
    const { kinds, cells, wind, terminal } = recording.grid;
    const [rows, columns] = [kinds.length, kinds[0].length];
    const side = (this.side = Math.min(BOARD_WIDTH / columns, Math.max(300 / rows, 19), 70));
    this.isChain = rows === 1;
    this.top = this.isChain ? BAR_ROOM : 0;
    this.hasArrows = method.learnsQ && hasChoices;
    this.hasNumbers = side >= (this.hasArrows ? 36 : 27);
    this.fontSize = Math.min(side / 3, 11);
    this.stateAt = new Map(cells.map((cell, state) => [`${cell}`, state]));
    this.picked = null;
    this.cells = new Map();
    const drawn = kinds.flatMap((row, r) =>
      row.map((kind, c) => this.cell(kind, [r, c], terminal)),
    );
    const below = wind.length
      ? wind.map((strength) => strength !== 0 && `${strength > 0 ? "↑" : "↓"}${Math.abs(strength)}`)
      : this.isChain && side >= 19
        ? this.columnNames(columns)
        : [];
    const bottom = this.top + rows * side;
    [this.path, this.marks] = [svg("g"), svg("g")];
    this.board = canvas(
      columns * side,
      bottom + (below.length ? 18 : 0),
      { class: "board", tabindex: 0, role: "img", "aria-label": "The grid. Arrows pick a cell." },
      drawn.map(([box]) => box),
      this.path,
      drawn.map(([, ...writing]) => writing),
      below.map((text, c) =>
        label("faint", [(c + 0.5) * side, bottom + 10], Math.min(12, side / 2), text),
      ),
      this.marks,
    );
    this.board.onclick = (event) => this.click(event);
    this.board.onkeydown = (event) => this.press(event);
    this.inspector = html("div", { class: "inspector" });
    const colours = colourKey(method.learnsQ ? `${BEST} Q` : "V");
    const extras = [this.hasArrows && span("", "→ greedy"), wind.length > 0 && span("", "↑1 wind")];
    this.node = html("div", {}, this.board, legend(true, extras, colours), this.inspector);
  }

  columnNames(columns) {
    const names = range(0, columns).map((column) => stateName(this.stateAt.get(`0,${column}`)));
    return names.some((name) => name?.length > 3) ? [] : names;
  }

  centre([row, column]) {
    return [(column + 0.5) * this.side, this.top + (row + 0.5) * this.side];
  }

  place(state) {
    return this.centre(recording.grid.cells[state]);
  }

  // A cell's box, and then what is written over it.
  cell(kind, cell, terminal) {
    const { side } = this;
    const [x, y] = this.centre(cell);
    const state = this.stateAt.get(`${cell}`);
    const box = square(`cell ${kind}`, [x, y], side);
    if (kind === "cliff") return [box, label("", [x, y], 12, side >= 36 ? "cliff" : "C")];
    if (state === undefined || terminal.includes(state) || kind === "goal" || kind === "hole") {
      return [box, label("letter", [x, y], Math.max(side * 0.4, 12), LETTERS[kind])];
    }
    const [arrows, bar] = [svg("path"), this.isChain && svg("path", { class: "bar" })];
    const text = label("", [x, y + side * 0.26], this.fontSize, "");
    this.cells.set(state, { box, arrows, text, bar });
    const corner = [x - side * 0.3, y - side * 0.28];
    return [
      box,
      arrows,
      text,
      bar,
      label("letter", corner, Math.max(side * 0.24, 9), LETTERS[kind]),
    ];
  }

  // Where arrows and the path meet: above the number, if there is one.
  hub(state) {
    const [x, y] = this.place(state);
    return [x, y - (this.hasNumbers ? this.side * 0.14 : 0)];
  }

  arrow(state, action, isAlone) {
    const [down, right] = recording.grid.moves[action];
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

  paint(timeline) {
    for (const [state, { box, arrows, text, bar }] of this.cells) {
      const value = timeline.best(state);
      const greedy = this.hasArrows ? timeline.greedy(state) : [];
      box.style.fill = colour(value);
      text.textContent = this.hasNumbers
        ? squeezed(value, (this.side - 3) / (0.6 * this.fontSize))
        : "";
      text.setAttribute("class", value === 0 ? "faint" : "");
      arrows.setAttribute("class", greedy.length > 1 ? "arrow tied" : "arrow");
      arrows.setAttribute(
        "d",
        greedy.map((it) => this.arrow(state, it, greedy.length === 1)).join(""),
      );
      if (bar) filled(bar, { d: this.bar(state, value), fill: colour(value) }, []);
    }
  }

  // A frame for each state that changed. A trace's frames fade as the trace does.
  changeMarks({ changes, update }) {
    const sizes = new Map();
    for (const { state, old, now } of changes) {
      sizes.set(state, Math.max(sizes.get(state) ?? 0, Math.abs(now - old)));
    }
    const largest = Math.max(...sizes.values());
    return [...sizes].map(([state, size]) => {
      const opacity = update.byTrace ? 0.15 + 0.85 * (Math.sqrt(size / largest) || 0) : 1;
      return filled(square("changed-mark", this.place(state), this.side - 2), { opacity }, []);
    });
  }

  show(view) {
    const { timeline, update } = (this.view = view);
    const { side } = this;
    const here = moments[view.moment];
    const aside = this.hasNumbers ? side * 0.27 : 0; // so that the agent hides nothing
    const [x, y] = this.place(here.state);
    this.paint(timeline);
    fill(
      this.path,
      polyline(
        "path",
        statesUsed(update).map((state) => this.hub(state)),
      ),
    );
    fill(
      this.marks,
      this.changeMarks(view),
      update &&
        update.old !== update.now &&
        square("changed-mark subject", this.place(update.state), side - 1),
      bootstrapStates(update).map((state) => square("bootstrap-mark", this.place(state), side)),
      this.picked && square("cursor", this.centre(this.picked), side + 5),
      dot("agent", [x + aside, y - aside], Math.max(side * 0.16, 6)),
    );
    const state = this.picked ? this.stateAt.get(`${this.picked}`) : (update ?? here).state;
    const none = html("p", { class: "quiet" }, "This cell has no estimates.");
    fill(this.inspector, this.cells.has(state) ? valueRows(view, [state]) : none);
  }

  click({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(
      this.board.getScreenCTM().inverse(),
    );
    const cell = [Math.floor((y - this.top) / this.side), Math.floor(x / this.side)];
    this.pick(`${cell}` === `${this.picked}` ? null : cell);
    this.board.blur(); // so that the arrow keys go on stepping
  }

  press(event) {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[
      event.key
    ];
    if (event.key === "Escape") this.pick(null);
    if (!move) return;
    const from = this.picked ?? recording.grid.cells[moments[this.view.moment].state];
    this.pick(from.map((at, axis) => at + move[axis]));
    event.preventDefault();
    event.stopPropagation();
  }

  pick(cell) {
    if (cell && !recording.grid.kinds[cell[0]]?.[cell[1]]) return;
    this.picked = cell;
    this.show(this.view);
  }
}
