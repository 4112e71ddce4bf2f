// An update's equations, each symbol above its number. They come from the recorded terms alone.

const MOST_SHOWN_TERMS = 12;

const italic = (text) => html("i", {}, text);
const timed = (letter, moment) => [italic(letter), html("sub", {}, moments[moment].time)];
const block = (name, symbol, figure) => span(`term ${name}`, span("", symbol), span("", figure));
const line = (...pieces) =>
  html(
    "div",
    { class: "line" },
    pieces.map((it) => span("", it)),
  );

function tableSymbol(table) {
  const [, letters, digits] = table.match(/^(.*?)(\d*)$/);
  return [italic(letters), digits && html("sub", {}, digits)];
}

// Q(S₃, A₃), or with the action's name where it is not the one that was taken.
function estimateSymbol({ kind, table, moment, state, action }) {
  const where = moment === null ? stateName(state) : timed("S", moment);
  const isRow = kind === "max" || kind === "mean";
  const isTaken = kind !== "share" && moment !== null && moments[moment].action === action;
  const second = isRow ? italic("a") : isTaken ? timed("A", moment) : actionName(action);
  const operator = isRow && [
    "\u2009",
    kind === "max" ? BEST : "mean",
    html("sub", {}, italic("a")),
    " ",
  ];
  return [operator, tableSymbol(table), "(", where, second && [", ", second], ")"];
}

// A weight as a power of γ, and whatever factor is left over.
function weightSymbol(weight, power) {
  const factor = weight / gamma ** power;
  if (!Number.isFinite(factor)) return `${number(weight, 3)} `;
  const discount = power > 0 && [italic("γ"), power > 1 && html("sup", {}, power)];
  return [!close(factor, 1) && `${number(factor, 3)} `, discount];
}

function termBlock(term, update) {
  const weight = Math.abs(term.weight);
  const figure =
    weight === 1 ? number(term.value) : `${number(weight, 3)}×${bracketed(term.value)}`;
  const pool = { rewards: "⋯", estimates: "other estimates" }[term.kind];
  if (pool) return block(isReward(term) ? "" : "bootstrap", pool, number(weight * term.value));
  if (term.kind === "sum") {
    const of = (symbol) => [symbol, html("sub", {}, italic("a")), " "];
    const row = [tableSymbol(term.table), "(", timed("S", term.moment), ", ", italic("a"), ")"];
    return block("bootstrap", [of("Σ"), of(italic("w")), row], number(term.value));
  }
  if (update.fromModel && isReward(term)) {
    return block("", [italic(costs ? "c" : "r"), "(", italic("S, A"), ")"], figure);
  }
  const depth =
    update.first === null ? +update.fromModel : (term.moment ?? update.last) - update.first;
  if (isReward(term)) {
    return block(
      "",
      [weightSymbol(weight, depth - 1), timed(costs ? "C" : "R", term.moment)],
      figure,
    );
  }
  return block("bootstrap", [weightSymbol(weight, depth), estimateSymbol(term)], figure);
}

const total = (terms) => terms.reduce((sum, term) => sum + term.weight * term.value, 0);

// One term for all the actions of each state that is averaged over.
function summed(terms) {
  return terms.flatMap((term) => {
    const isShare = (it) => it.kind === "share" && it.moment !== null && it.moment === term.moment;
    const row = terms.filter(isShare);
    if (!isShare(term) || row.length === 1) return [term];
    return term === row[0] ? [{ ...term, kind: "sum", weight: 1, value: total(row) }] : [];
  });
}

// The first terms and the last, with one for all that lie between.
function elided(terms) {
  const from = Math.max(terms.length - 3, terms.findIndex((term) => term.kind === "rewards") + 1);
  const between = { kind: "rewards", weight: 1, value: total(terms.slice(6, from)) };
  return [...terms.slice(0, 6), between, ...terms.slice(from)];
}

function targetLine(update) {
  let terms = update.terms.filter((term) => term.weight !== 0);
  if (terms.length > MOST_SHOWN_TERMS) terms = summed(terms);
  if (terms.length > MOST_SHOWN_TERMS) terms = elided(terms);
  const pieces = terms.map((term) => [term.weight < 0 ? "−" : "+", termBlock(term, update)]);
  if (update.other !== 0 || !pieces.length) {
    pieces.push(["+", block("", "the rule’s own figure", number(update.other))]);
  }
  pieces[0][0] = pieces[0][0] === "+" ? "=" : "= −";
  const hint = terms.some((term) => term.kind === "sum") && span("quiet", "(w weighs each action)");
  return line(block("result", italic("G"), number(update.target)), ...pieces, hint);
}

function equations(update) {
  const { table, action, first, old, now, error, alpha } = update;
  const pair =
    first === null
      ? [tableSymbol(table), "(", italic(action === null ? "S" : "S, A"), ")"]
      : estimateSymbol({ kind: "value", table, moment: first, action });
  const estimate = block("changed", pair, number(old));
  const step = update.byTrace
    ? block("", "its share of δ", number(now - old))
    : block("", italic("α δ"), `${number(alpha, 3)}×${bracketed(error)}`);
  return html(
    "div",
    { class: "equations" },
    targetLine(update),
    line(
      block("result", italic("δ"), number(error)),
      ["=", block("", italic("G"), number(update.target))],
      ["−", estimate.cloneNode(true)],
    ),
    line(
      block("changed result", estimate.firstChild.cloneNode(true), number(now)),
      ["←", estimate],
      ["+", step],
    ),
  );
}
