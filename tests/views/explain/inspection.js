// What the tests ask of an open page. They judge only what a reader sees: text and boxes.

const shown = (node) => node.textContent.replaceAll("−", "-").replace("∞", "Infinity");

// The equations on view, each as "result = terms".
function equationsIn(root) {
  const lines = [...root.querySelectorAll(".line")].map((line) => {
    const [result, ...terms] = [...line.children].map((piece) => {
      const operator = piece.firstChild.nodeType === Node.TEXT_NODE ? shown(piece.firstChild) : "";
      return `${operator} ${shown(piece.querySelector(".term").lastChild)}`;
    });
    return `${result} ${terms.join(" ")}`;
  });
  return [...lines, ...[...root.querySelectorAll(".sum")].map(shown)];
}

// Calls `look` on each panel for each of its updates, at every `stride`-th position.
function atEachUpdate(look, stride = 1) {
  return allPositions
    .filter((at) => at % stride === 0)
    .flatMap((at) => {
      go(at);
      return panels.flatMap((panel, which) =>
        (positions[at].isLive[which] ? panel.updates : []).map((_, index) => {
          panel.choose(index);
          return look(panel);
        }),
      );
    });
}

// The box around each line of text that can be seen, trimmed to its letters.
function textBoxes() {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const boxes = [];
  while (walker.nextNode()) {
    const parent = walker.currentNode.parentElement;
    const text = walker.currentNode.data.trim();
    if (!text || parent.closest("script, noscript, select, title")) continue;
    const range = document.createRange();
    range.selectNodeContents(walker.currentNode);
    const scroller = parent.closest(".scroller");
    for (const { left, right, top, bottom, height } of range.getClientRects()) {
      const view = scroller?.getBoundingClientRect();
      const isScrolledAway = view && (bottom > view.bottom || top < view.top + 20);
      const [owner, trim] = [parent.closest("text, .term > *, p") ?? parent, 0.2 * height];
      if (!isScrolledAway)
        boxes.push({ text, owner, left, right, top: top + trim, bottom: bottom - trim });
    }
  }
  return boxes;
}

// Text that lies over other text, leaves its container, or needs scrolling sideways.
function layoutFaults() {
  const boxes = textBoxes();
  const faults = [];
  for (const [at, a] of boxes.entries()) {
    const frame = a.owner.closest(".chip, .panel, body").getBoundingClientRect();
    if (a.left < frame.left - 1 || a.right > frame.right + 1) faults.push(`outside: ${a.text}`);
    for (const b of boxes.slice(at + 1)) {
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (across > 1 && down > 1 && a.owner !== b.owner) faults.push(`${a.text} over ${b.text}`);
    }
  }
  for (const node of document.querySelectorAll("html, .scroller, .chip, .chip > *")) {
    if (node.scrollWidth > node.clientWidth + 1)
      faults.push(`cut: ${node.textContent.slice(0, 40)}`);
  }
  return faults;
}
