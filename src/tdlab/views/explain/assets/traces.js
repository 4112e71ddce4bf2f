// An update by eligibility traces: the visited pair's trace z, and each estimate's move α δ z.

const MOST_TRACE_ROWS = 200;

// The factor by which traces faded since the last step: γλ, unless the method cut them further.
function decaySymbol({ timeline }, decay) {
  const full = (gamma ?? 1) * Number(timeline.method.settings.lam);
  const usual = italic(gamma === null ? "λ" : "γλ");
  if (close(decay, full)) return [usual, " "];
  return decay > 0 && full > 0
    ? [`${number(decay / full, 3)} `, usual, " "]
    : `${number(decay, 3)} `;
}

function visitLine(update) {
  const { before, decay, kept, added } = update.traces.visit;
  const z = () => subjectSymbol({ ...update, table: "z" });
  const faded = before && kept ? [factor(kept * decay), amount(before)] : null;
  const isDutch = update.timeline.method.settings.trace === "true-online";
  const visit =
    isDutch && faded ? ["(1 − ", italic("α"), decaySymbol(update, decay), z(), ")"] : "this visit";
  const terms = [
    ...(faded ? [{ symbol: [decaySymbol(update, kept * decay), z()], numbers: faded }] : []),
    { symbol: visit, numbers: [amount(added)] },
  ];
  const value = update.traces.rows[0].z;
  return equationLine("trace", z(), "←", equation(value, decimalsFor([value]), terms));
}

function visitRemark({ traces, timeline }) {
  const { before, decay, kept, added } = traces.visit;
  if (decay === 0 && +timeline.method.settings.lam > 0 && gamma !== 0) {
    return remark(
      "The earlier traces were cut: the target policy would not have taken this action.",
    );
  }
  if (added !== 1 && timeline.method.settings.trace !== "true-online") {
    return remark("The rule weighs each visit: by an importance ratio, an emphasis or a gradient.");
  }
  return before > 0 && kept === 0 && remark("A replacing trace starts again at each visit.");
}

// True online methods pass back G − old, where `old` is the estimate as it was read a step before.
function passedError(update, figures) {
  const { error } = update.traces;
  if (!leftOver({ old: baseline(update), now: update.target }, error)) {
    return { letter: "δ", error: figures.error };
  }
  const earlier = update.target - error;
  const symbol = [tableSymbol(update.table), lowered("old")];
  const terms = [
    { symbol: italic("G"), numbers: [asPrinted(figures.G)] },
    { symbol, sign: -1, numbers: [amount(earlier)] },
  ];
  const found = equation(error, figures.decimals, terms);
  const lines = [
    equationLine("", italic("δ′"), "=", found),
    remark(
      tableSymbol(update.table),
      lowered("old"),
      " is this estimate before the last update, or 0 at the start.",
    ),
  ];
  return { letter: "δ′", error: found.result, earlier, lines };
}

// What a rule adds to the visited estimate after the traces have moved it.
function correctionTerm(update, rest, { earlier }) {
  const [row] = update.traces.rows;
  const { table, scheduledAlpha } = update;
  if (earlier === undefined || !close(rest, -scheduledAlpha * (row.old - earlier))) {
    return { symbol: "added by the rule", numbers: [amount(rest)] };
  }
  const symbol = [
    italic("α"),
    "(",
    tableSymbol(table),
    " − ",
    tableSymbol(table),
    lowered("old"),
    ")",
  ];
  return { symbol, sign: -1, numbers: [factor(scheduledAlpha), amount(row.old - earlier)] };
}

function traceMove(update, row, passed, decimals) {
  const isVisited = row === update.traces.rows[0];
  const now = isVisited ? update.now : row.now;
  const z = update.traces.visit ? "z" : "z·x";
  const numbers = [factor(row.alpha), asPrinted(passed.error), factor(row.z)];
  const rest = isVisited && leftOver({ old: row.now, now }, 0);
  return equation(now, decimals, [
    { name: "changed", symbol: subjectSymbol(update), numbers: [amount(row.old)] },
    { symbol: [stepSizeSymbol(update), italic(` ${passed.letter} ${z}`)], numbers },
    ...(rest ? [correctionTerm(update, rest, passed)] : []),
  ]);
}

function traceDecimals(update, figures) {
  const { critic, traces, now } = update;
  const own = decimalsFor([now, ...traces.rows.flatMap((row) => [row.old, row.now])]);
  return critic || !update.target ? own : Math.min(figures.least, own + 3);
}

function traceLines(update, figures) {
  const { rows, visit } = update.traces;
  const passed = passedError(update, figures);
  const move = traceMove(update, rows[0], passed, traceDecimals(update, figures));
  return [
    passed.lines,
    visit && [visitLine(update), visitRemark(update)],
    equationLine("changed", subjectSymbol(update), "←", move),
    !visit &&
      remark("Every weight with a trace moves. z·x is the trace on this state’s own features x."),
  ];
}

// A row for each estimate that has a trace, the latest visit first.
function traceTable(update) {
  const { table, timeline } = update;
  const { rows } = update.traces;
  const figures = roundedFor(update);
  const [passed, decimals] = [passedError(update, figures), traceDecimals(update, figures)];
  const body = rows
    .slice(0, MOST_TRACE_ROWS)
    .map((row) => [
      timeline.estimateName({ table, ...row }),
      number(row.z, 3),
      equationText("←", traceMove(update, row, passed, decimals)),
    ]);
  const varies = rows.some((row) => !close(row.alpha, rows[0].alpha));
  const left = rows.length - body.length;
  return [
    tableOf(
      "traces",
      [`${counted(rows.length, "estimate")} with a trace`, "z", `new ← old + α ${passed.letter} z`],
      body,
    ),
    varies &&
      remark("The step size varies, so each row’s α is its mean over the visits that built z."),
    left > 0 && remark(`${counted(left, "fainter trace")} not listed.`),
  ];
}

function tableOf(name, headings, rows) {
  const line = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((cell) => html(tag, {}, cell)),
    );
  const body = html(
    "tbody",
    {},
    rows.map((cells) => line("td", cells)),
  );
  return html("table", { class: name }, html("thead", {}, line("th", headings)), body);
}
