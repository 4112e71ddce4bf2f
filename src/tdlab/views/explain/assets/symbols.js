// The book's notation for an update's terms, and the layout of an equation.

const italic = (text) => html("i", {}, text);
const lowered = (text) => html("sub", {}, text);
const timed = ({ timeline }, letter, moment) => [
  italic(letter),
  lowered(timeline.moments[moment].time),
];

const averageSymbol = () => span("bar-over", italic(costs ? "C" : "R"));

function tableSymbol(table) {
  const [, letters, digits] = table.match(/^(.*?)(\d*)$/);
  return [italic(letters), digits && lowered(digits)];
}

// A table beside Q or V, such as an actor's, has a step size of its own.
const isSideTable = (table) => !/^[QV]\d*$/.test(table);
const stepSizeSymbol = ({ table }) => [italic("α"), isSideTable(table) && lowered(italic(table))];

// Q(S₃, A₃), or with the action's name where it is not the one that was taken.
function estimateSymbol(update, { kind, table, moment, state, action }) {
  const { timeline } = update;
  const where = moment === null ? timeline.stateName(state) : timed(update, "S", moment);
  const isRow = kind === "max" || kind === "mean";
  const isTaken = kind !== "share" && timeline.moments[moment]?.action === action;
  const named = isTaken ? timed(update, "A", moment) : timeline.actionName(action);
  const second = isRow ? italic("a") : action !== null && named;
  const operator = isRow && ["\u2009", kind === "max" ? BEST : "mean", lowered(italic("a")), " "];
  return [operator, tableSymbol(table), "(", where, second && [", ", second], ")"];
}

// The estimate that an update moves.
function subjectSymbol(update) {
  const { table, action, first } = update;
  if (first === null) return [tableSymbol(table), "(", italic(action === null ? "S" : "S, A"), ")"];
  return estimateSymbol(update, { kind: "value", table, moment: first, action });
}

// π(a | S) at a moment where the target averages over the actions; undefined elsewhere.
const chanceOf = (update, moment, action) =>
  update.policies[moment]?.find(([it]) => it === action)?.[1];

// The probabilities whose product is this factor of a term's weight, if there are such.
function chancesSymbol(update, term, weight) {
  const { moments } = update.timeline;
  const path = range(update.first + 1, term.moment).filter((at) => update.policies[at]);
  const chances = path.map((at) => chanceOf(update, at, moments[at].action));
  const isShare = term.kind === "share";
  if (isShare) chances.push(chanceOf(update, term.moment, term.action));
  if (!chances.length || !close(weight, product(chances))) return null;
  const taken = path.map((at) => timed(update, "π", at));
  const own = isShare && [
    update.timeline.actionName(term.action),
    " | ",
    timed(update, "S", term.moment),
  ];
  return [
    taken.length > 3 ? [taken[0], "⋯", taken.at(-1)] : taken,
    own && [italic("π"), "(", own, ")"],
    "\u2009",
  ];
}

// A weight as a power of γ, and whatever factor is left over.
function weightSymbol(update, term, power) {
  const weight = Math.abs(term.weight);
  const rest = weight / (gamma ?? 1) ** power;
  if (!Number.isFinite(rest)) return `${number(weight, 3)} `;
  const discount = power > 0 &&
    gamma !== null && [italic("γ"), power > 1 && html("sup", {}, power)];
  const chances = term.moment !== null && chancesSymbol(update, term, rest);
  return chances ? [discount, chances] : [!close(rest, 1) && `${number(rest, 3)} `, discount];
}

const block = (name, symbol, figure) => span(`term ${name}`, span("", symbol), span("", figure));

function figuresText({ figures }, isFirst) {
  const isAlone = figures.length === 1 && isFirst;
  return figures.map((it) => (it < 0 && !isAlone ? `(${printed(it)})` : printed(it))).join("×");
}

const operatorOf = (term, at, relation) =>
  at === 0 ? `${relation}${term.sign < 0 ? " −" : ""}` : term.sign < 0 ? "−" : "+";

// One equation, with each symbol above its number.
function equationLine(name, symbol, relation, { result, terms }) {
  const pieces = terms.map((term, at) => {
    const figures = figuresText(term, at === 0 && !(term.sign < 0));
    return span("", operatorOf(term, at, relation), block(term.name ?? "", term.symbol, figures));
  });
  return html(
    "div",
    { class: "line" },
    span("", block(`result ${name}`, symbol, printed(result))),
    pieces,
  );
}

// The numbers of an equation alone, for a table.
function equationText(relation, { result, terms }) {
  const pieces = terms.map(
    (it, at) => ` ${operatorOf(it, at, relation)} ${figuresText(it, at === 0)}`,
  );
  return span("sum", html("b", {}, printed(result)), pieces);
}
