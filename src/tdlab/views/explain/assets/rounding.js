// Rounds an equation's numbers so that it adds up as printed. Each stays a true rounding of the
// recorded number: where a sum would be off in its last digit, its terms get more digits.

const DIGITS = 4;
const MOST_EXTRA_DIGITS = 8;

// The three kinds of number in a term, which differ in how they are rounded.
const amount = (value) => ({ value, kind: "amount" }); // a reward or estimate: to so many decimals
const factor = (value) => ({ value, kind: "factor" }); // a weight: to so many significant digits
const asPrinted = (value) => ({ value, kind: "printed" }); // an earlier line's result: left alone

function rounded(value, decimals) {
  const units = Math.round(Math.abs(value) * 10 ** decimals);
  return units < 1e20 ? Math.sign(value) * Number(`${units}e${-decimals}`) + 0 : value;
}

// The decimals that give the largest of these values so many digits.
function decimalsFor(values, digits = DIGITS) {
  const largest = Math.max(0, ...values.map(Math.abs).filter(Number.isFinite));
  const decimals = Math.min(digits - 1 - Math.floor(Math.log10(largest || 1)), 290);
  return largest < 1e10 ? Math.max(decimals, 0) : decimals;
}

// All the digits of a number that has been rounded, with no zeros that only fill places.
function printed(value) {
  const size = Math.abs(value);
  const isPlain = size === 0 || (size >= 1e-5 && size < (size % 1000 ? 1e10 : 1e6));
  return typeset(isPlain ? `${value}` : value.toExponential());
}

function roundedTerms(terms, decimals, digits) {
  const round = {
    amount: (value) => rounded(value, decimals),
    factor: (value) => +value.toPrecision(digits),
    printed: (value) => value,
  };
  return terms.map((term) => ({
    ...term,
    figures: term.numbers.map((it) => round[it.kind](it.value)),
  }));
}

// The terms, with the shortest `figures` whose sum rounds to the result; null if there are none.
function balanced(result, decimals, terms) {
  const tolerance = 0.500001 * 10 ** -decimals;
  for (let extra = 0; extra <= MOST_EXTRA_DIGITS; extra++) {
    for (let toAmounts = 0; toAmounts <= extra; toAmounts++) {
      const tried = roundedTerms(terms, decimals + toAmounts, 3 + extra - toAmounts);
      const total = sum(tried.map((term) => (term.sign ?? 1) * product(term.figures)));
      if (Math.abs(total - result) <= tolerance || !Number.isFinite(result)) return tried;
    }
  }
  return null;
}

// A result and its terms. If numbers that are already printed are too coarse, the result gives way.
function equation(value, decimals, terms) {
  for (let fewer = 0; fewer <= MOST_EXTRA_DIGITS; fewer++) {
    const result = rounded(value, decimals - fewer);
    const found = balanced(result, decimals - fewer, terms);
    if (found) return { result, terms: found };
  }
  return { result: rounded(value, decimals), terms: roundedTerms(terms, decimals, DIGITS) };
}

// The target, the estimate and their exact difference δ, in the fewest decimals that let `accepts`
// pass. A small δ gets two digits of its own, if that takes no more than three more decimals.
function roundedError(target, estimate, accepts = () => true) {
  const plain = decimalsFor([target, estimate]);
  const least = Math.max(plain, Math.min(decimalsFor([target - estimate], 2), plain + 3));
  const choices = range(least, least + 6).map((decimals) => {
    const [G, old] = [rounded(target, decimals), rounded(estimate, decimals)];
    return { least, decimals, G, old, error: rounded(G - old, decimals) };
  });
  const isTrue = (it) => it.error === rounded(target - estimate, it.decimals);
  return choices.find((it) => isTrue(it) && accepts(it)) ?? choices.find(isTrue) ?? choices[0];
}
