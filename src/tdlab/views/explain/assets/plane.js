// Continuous observations: their first two coordinates, or the only one against time.

const PLANE = { left: 62, height: 240, inset: 12 };

class PlaneBoard {
  constructor({ method }, width) {
    const { left, height, inset } = PLANE;
    const isLine = method.points[0].length === 1;
    const pointsOf = (it) =>
      it.points.map((point, at) => (isLine ? [it.moments[at][1], ...point] : point));
    const everywhere = recording.methods.flatMap(pointsOf); // one scale for both methods
    const [across, up] = [0, 1].map((axis) => {
      const values = everywhere.map((point) => point[axis]);
      return [Math.min(...values), Math.max(...values)];
    });
    const along = (value, [low, high]) => (high > low ? (value - low) / (high - low) : 0.5);
    this.places = pointsOf(method).map(([x, y]) => [
      left + inset + (width - left - 2 * inset) * along(x, across),
      height - inset - (height - 2 * inset) * along(y, up),
    ]);
    const [acrossName, upName] = isLine ? ["step", recording.axes[0]] : recording.axes;
    const tick = (side, place, value) => label(`faint ${side}`, place, 11, number(value, 3));
    const middle = [left - 14, height / 2];
    this.marks = svg("g");
    const axes = [
      svg("rect", { class: "cell", x: left, y: 1, width: width - left - 1, height }),
      tick("start", [left, height + 12], across[0]),
      tick("end", [width, height + 12], across[1]),
      tick("end", [left - 4, height - inset], up[0]),
      tick("end", [left - 4, inset], up[1]),
      label("faint", [(left + width) / 2, height + 12], 12, acrossName),
      svg("g", { transform: `rotate(-90 ${middle})` }, label("faint", middle, 12, upName)),
    ];
    const attributes = { role: "img", "aria-label": "The episode so far" };
    const plane = canvas(width, height + 22, attributes, axes, this.marks);
    const note = "Similar states share weights, so each update moves their estimates too.";
    this.node = html("div", {}, plane, legend(true), remark(note));
  }

  show({ timeline, moment, update, changes }) {
    const { places } = this;
    const placesOf = (states) => states.map((state) => places[state]);
    fill(
      this.marks,
      polyline("trail", places.slice(moment - timeline.moments[moment].time, moment + 1)),
      polyline("path", placesOf(statesUsed(update))),
      changes.map(({ state }) => square("changed-mark", places[state], 10)),
      placesOf(bootstrapStates(update)).map((place) => square("bootstrap-mark", place, 18)),
      dot("agent", places[moment], 5.5),
    );
  }
}
