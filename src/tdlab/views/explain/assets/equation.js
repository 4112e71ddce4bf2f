// An update's equations. They are built from the recorded terms alone, never from a method's name.

const MOST_SHOWN_TERMS = 14;

const total = (terms) => sum(terms.map((term) => term.weight * term.value));

// A recorded term of the target, with its symbol and the numbers to multiply.
function targetTerm(update, term) {
  const { kind, weight, value } = term;
  const name = isReward(term) ? "" : kind === "average" ? "average" : "bootstrap";
  const whole = (symbol) => ({ name, symbol, numbers: [amount(weight * value)] });
  if (kind === "rewards") return whole("⋯");
  if (kind === "estimates") return whole("other estimates");
  if (kind === "sum") {
    const of = (symbol) => [symbol, lowered(italic("a")), " "];
    const row = [
      tableSymbol(term.table),
      "(",
      timed(update, "S", term.moment),
      ", ",
      italic("a"),
      ")",
    ];
    return whole([of("Σ"), of(italic("w")), row]);
  }
  const size = Math.abs(weight);
  const numbers = [...(size === 1 ? [] : [factor(size)]), amount(value)];
  return { name, sign: Math.sign(weight), numbers, symbol: termSymbol(update, term) };
}

function termSymbol(update, term) {
  const { first, last, fromModel } = update;
  if (term.kind === "average")
    return [weightSymbol(update, { ...term, moment: null }, 0), averageSymbol()];
  if (fromModel && isReward(term)) return [italic(costs ? "c" : "r"), "(", italic("S, A"), ")"];
  const isTimed = first !== null && update.addition === undefined;
  const depth = isTimed ? Math.max((term.moment ?? last) - first, 0) : +fromModel;
  if (!isReward(term)) return [weightSymbol(update, term, depth), estimateSymbol(update, term)];
  return [
    weightSymbol(update, term, Math.max(depth - 1, 0)),
    timed(update, costs ? "C" : "R", term.moment),
  ];
}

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

function targetLine(update, { G, decimals }, letter = "G") {
  let recorded = update.terms.filter((term) => term.weight !== 0);
  if (recorded.length > MOST_SHOWN_TERMS) recorded = summed(recorded);
  if (recorded.length > MOST_SHOWN_TERMS) recorded = elided(recorded);
  const terms = recorded.map((term) => targetTerm(update, term));
  if (update.other !== 0 || !terms.length) {
    terms.push({ symbol: "worked out by the rule", numbers: [amount(update.other)] });
  }
  const found = balanced(G, decimals, terms) ?? roundedTerms(terms, decimals, DIGITS);
  const line = equationLine("", italic(letter), "=", { result: G, terms: found });
  const hasPath = Object.keys(update.policies).some((moment) => moment < update.last);
  return [
    line,
    hasPath && remark(italic("π"), lowered(italic("t")), " is π for the action taken at time t."),
    recorded.some((term) => term.kind === "sum") &&
      remark(italic("w"), " is each action’s weight."),
  ];
}

function errorLine(update, { G, old, error }) {
  const { critic } = update;
  const estimate = critic
    ? { name: "bootstrap", symbol: estimateSymbol(update, critic) }
    : { name: "changed", symbol: subjectSymbol(update) };
  const terms = [
    { symbol: italic("G"), figures: [G] },
    { ...estimate, sign: -1, figures: [old] },
  ];
  return equationLine("", italic("δ"), "=", { result: error, terms });
}

const baseline = (update) => update.critic?.value ?? update.old;

// What is left of a change after the expected step; 0 if that is only rounding error.
function leftOver({ old, now }, step) {
  const rest = now - old - step;
  return Math.abs(rest) > 1e-9 * Math.max(Math.abs(old), Math.abs(now), Math.abs(step)) ? rest : 0;
}

// The weight that a rule gave an update beside its step size: its symbol and meaning, if it had one.
function extraWeight({ alpha, scheduledAlpha, timeline: { method }, critic }) {
  if (!scheduledAlpha || method.hasNetwork) return null;
  if (method.hasRatios) return ["ρ", "the importance-sampling ratio"];
  if (close(alpha, scheduledAlpha)) return null;
  if (critic && method.hasActor) {
    return ["g", "the gradient of ln π(A | S) for this preference, times the discount so far"];
  }
  return ["c", "the weight that the rule gives this update, such as an importance ratio"];
}

// α δ. The factor that was applied is called α only if it is the method's own step size.
function stepTerm(update, error) {
  const { alpha, scheduledAlpha } = update;
  const term = (symbol, ...factors) => ({
    symbol,
    numbers: [...factors.map(factor), asPrinted(error)],
  });
  const [letter] = extraWeight(update) ?? [];
  const rate = stepSizeSymbol(update);
  if (letter) return term([rate, italic(` ${letter} δ`)], scheduledAlpha, alpha / scheduledAlpha);
  if (scheduledAlpha) return term([rate, italic(" δ")], alpha);
  return alpha === 1 ? term(italic("δ")) : term(["step size × ", italic("δ")], alpha);
}

const isPlainStep = (update) =>
  !update.timeline.method.hasNetwork &&
  !leftOver(update, update.alpha * (update.target - baseline(update)));

function moveTerms(update, { old, error }) {
  const before = update.critic ? amount(update.old) : asPrinted(old);
  const observed = { symbol: "change", numbers: [amount(update.now - update.old)] };
  return [
    { name: "changed", symbol: subjectSymbol(update), numbers: [before] },
    isPlainStep(update) ? stepTerm(update, error) : observed,
  ];
}

// G, the estimate and δ as they are printed, wherever they appear.
function roundedFor(update) {
  const addsUp = (it) => balanced(rounded(update.now, it.least), it.least, moveTerms(update, it));
  return roundedError(update.target, baseline(update), update.traces ? undefined : addsUp);
}

// Why an estimate did not move by just the amount asked for.
function sharedWeightsRemark({ timeline }, amount) {
  return remark(
    timeline.method.hasNetwork
      ? "The error joins a batch. When that is full, Adam takes one step on all the network’s weights."
      : `The weights take one gradient step, so this estimate moves by more or less than ${amount}.`,
  );
}

function moveLines(update, figures) {
  const decimals = update.critic ? decimalsFor([update.old, update.now]) : figures.least;
  const move = equation(update.now, decimals, moveTerms(update, figures));
  const weight = extraWeight(update);
  return [
    equationLine("changed", subjectSymbol(update), "←", move),
    isPlainStep(update)
      ? weight && remark(italic(weight[0]), ` is ${weight[1]}.`)
      : sharedWeightsRemark(update, "α δ"),
    update.critic?.table === update.table &&
      remark("δ was found before the earlier updates of this step."),
  ];
}

// An amount that a rule adds with no target, such as the correction of gradient TD.
function additionLines(update) {
  const { addition, old, now } = update;
  const decimals = decimalsFor([addition]);
  const added = rounded(addition, decimals);
  const isExact = !leftOver(update, addition);
  const step = isExact
    ? { symbol: italic("Δ"), numbers: [asPrinted(added)] }
    : { symbol: "change", numbers: [amount(now - old)] };
  const before = { name: "changed", symbol: subjectSymbol(update), numbers: [amount(old)] };
  const move = equation(now, decimalsFor([old, now]), [before, step]);
  return [
    targetLine(update, { G: added, decimals }, "Δ"),
    equationLine("changed", subjectSymbol(update), "←", move),
    remark("The rule adds Δ, with no target."),
    !isExact && sharedWeightsRemark(update, "Δ"),
  ];
}

// R̄ ← R̄ + βδ, where β = ηα.
function averageLine(update, { error }) {
  const [old, now, eta] = update.average;
  const beta = eta * update.alpha;
  const isPlain = !leftOver({ old, now }, beta * (update.target - baseline(update)));
  const step = isPlain
    ? { symbol: italic("β δ"), numbers: [factor(beta), asPrinted(error)] }
    : { symbol: "change", numbers: [amount(now - old)] };
  const terms = [{ name: "average", symbol: averageSymbol(), numbers: [amount(old)] }, step];
  const isPooled = update.rewards.length > 1;
  return [
    equationLine("average", averageSymbol(), "←", equation(now, decimalsFor([old, now]), terms)),
    remark(
      [averageSymbol(), ` is the estimated average ${REWARD} per step.`],
      isPlain && " Its step size β is average_step × α.",
      isPooled && " In G it is the mean of its values at those steps.",
    ),
  ];
}

function equations(update) {
  if (update.isDirect) {
    const moved = counted(update.changes.length, "estimate");
    const change = `The largest change is from ${number(update.old)} to ${number(update.now)}.`;
    const how = update.timeline.method.plansInSweeps
      ? `The rule plans on its model, sweeping over all states until they settle. That changes ${moved}.`
      : `The rule solves for its weights, or writes them directly. That changes ${moved}.`;
    return html("p", {}, `${how} ${change}`);
  }
  if (update.addition !== undefined)
    return html("div", { class: "equations" }, additionLines(update));
  const figures = roundedFor(update);
  const average = update.average && averageLine(update, figures);
  const moves = update.traces ? traceLines(update, figures) : moveLines(update, figures);
  return html(
    "div",
    { class: "equations" },
    targetLine(update, figures),
    errorLine(update, figures),
    moves,
    average,
  );
}
