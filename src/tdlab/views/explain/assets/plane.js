// Continuous observations: their first two coordinates, or the only one against time.

class PlaneBoard {
  constructor() {
    const isLine = recording.points[0].length === 1;
    const points = recording.points.map((point, at) =>
      isLine ? [moments[at].time, ...point] : point,
    );
    const [across, up] = [0, 1].map((axis) => {
      const values = points.map((point) => point[axis]);
      return [Math.min(...values), Math.max(...values)];
    });
    const along = (value, [low, high]) => (high > low ? (value - low) / (high - low) : 0.5);
    this.places = points.map(([x, y]) => [80 + 490 * along(x, across), 240 - 225 * along(y, up)]);
    const [acrossName, upName] = isLine
      ? ["step", "observation"]
      : ["observation[0]", "observation[1]"];
    const tick = (place, value) => label("faint", place, 11, number(value, 3));
    this.marks = svg("g");
    const axes = [
      svg("rect", { class: "cell", x: 68, y: 3, width: 514, height: 249 }),
      [
        tick([80, 263], across[0]),
        tick([570, 263], across[1]),
        tick([38, 240], up[0]),
        tick([38, 15], up[1]),
      ],
      label("faint", [325, 263], 12, acrossName),
      svg("g", { transform: "rotate(-90 52 128)" }, label("faint", [52, 128], 12, upName)),
    ];
    const note = "Nearby observations share tiles, so each update moves their estimates too.";
    const plane = canvas(
      BOARD_WIDTH,
      272,
      { role: "img", "aria-label": "The episode so far" },
      axes,
      this.marks,
    );
    this.node = html("div", {}, plane, legend(true), html("p", { class: "quiet" }, note));
  }

  show({ moment, update, changes }) {
    const { places } = this;
    fill(
      this.marks,
      polyline("trail", places.slice(moment - moments[moment].time, moment + 1)),
      polyline(
        "path",
        statesUsed(update).map((state) => places[state]),
      ),
      changes.map(({ state }) => square("changed-mark", places[state], 10)),
      bootstrapStates(update).map((state) => square("bootstrap-mark", places[state], 18)),
      dot("agent", places[moment], 5.5),
    );
  }
}
