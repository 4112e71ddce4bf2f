// Taxi's streets. Each place of the passenger and each destination has its own layer of states.

class TaxiBoard extends GridBoard {
  constructor(timeline, width) {
    super(timeline, width);
    this.caption = remark();
    this.node.prepend(this.caption);
    this.marks.before(group("", this.streets(recording.grid.taxi)));
  }

  legend() {
    return super.legend(
      this.hasArrows && span("", "P pick up, D drop off"),
      legendKey(dot("passenger", [7, 7], 5), "passenger"),
      legendKey(dot("destination", [7, 7], 5.5), "destination"),
    );
  }

  streets({ stops, fences }) {
    const half = this.side / 2;
    return [
      fences.map((cell) => {
        const [x, y] = this.centre(cell);
        return segment("fence", [x + half, y - half], [x + half, y + half]);
      }),
      Object.entries(stops).map(([letter, cell]) => label("letter", this.corner(cell), 12, letter)),
    ];
  }

  errandMarks(here) {
    const { cells, taxi } = recording.grid;
    const { passenger, destination } = taxi.errands[cells[here][2]];
    const [x, y] = passenger ? this.corner(passenger) : this.agentPlace(here);
    fillSteadily(this.caption, `Estimates with the ${taxi.errands[this.layer].text}.`);
    return [
      dot("destination", this.corner(destination), 9),
      dot("passenger", passenger ? [x, y + 17] : [x, y], 5),
    ];
  }

  show(view) {
    super.show(view);
    filled(this.marks, {}, this.errandMarks(this.timeline.moments[view.moment].state));
  }
}
