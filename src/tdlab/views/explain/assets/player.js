// The controls, which move every panel through the recording together.

const element = (id) => document.getElementById(id);
const roles = recording.isShared ? ["acts", "learns from the same steps"] : [];
const panels = timelines.map((it, at) => new Panel(it, actsAlone ? "acts for itself" : roles[at]));
const end = positions.length - 1;
const allPositions = range(0, end + 1);
const liveMoments = (at) =>
  timelines.flatMap((it, which) =>
    positions[at].isLive[which] ? [[it, positions[at].moments[which]]] : [],
  );
const boundaries = allPositions.filter((at) =>
  liveMoments(at).some(
    ([{ moments }, moment]) => moments[moment].time === 0 || moments[moment].ending,
  ),
);
const changing = allPositions.filter((at) =>
  liveMoments(at).some(([timeline, moment]) => timeline.changesAt(moment).length),
);
let current = 0;
let timer = null;
let laidOutAt = 0; // the window's width

const destinations = {
  back: () => current - 1,
  forward: () => current + 1,
  "next-change": () => changing.find((at) => at > current) ?? current,
  earlier: () => boundaries.findLast((at) => at < current) ?? 0,
  later: () => boundaries.find((at) => at > current) ?? end,
};

const within = (position) => Math.max(Math.min(position, end), 0);

function go(position) {
  current = within(position);
  const { moments, isLive } = positions[current];
  element("position").value = current;
  const story = !actsAlone && stepStory(timelines[0], moments[0]);
  fillSteadily(element("story"), positionName(positions[current]), " ", story);
  panels.forEach((panel, which) => panel.show(moments[which], isLive[which]));
  for (const [id, destination] of Object.entries(destinations)) {
    element(id).setAttribute("aria-disabled", within(destination()) === current);
  }
}

// For each method, the positions that need the most room: by their words, and by their diagrams.
function largestPositions() {
  const storyLength = (timeline, moment) =>
    span("", stepStory(timeline, moment)).textContent.length;
  const diagramSize = (timeline, moment) =>
    Math.max(
      0,
      ...timeline.byMoment[moment].map(({ first, last, traces, estimates }) => {
        const earlier = traces?.visit
          ? Math.min(timeline.moments[first]?.time, MOST_TRACE_LINKS)
          : 0;
        return 1 + Math.min(last - first, MOST_LINKS) + earlier + (estimates.length > 0) / 2;
      }),
    );
  return timelines.flatMap((timeline, which) =>
    [storyLength, diagramSize].map((sizeAt) => {
      const sizes = positions.map(({ moments }) => sizeAt(timeline, moments[which]));
      return sizes.indexOf(sizes.reduce((a, b) => Math.max(a, b)));
    }),
  );
}

// Blocks never shrink, so a visit to the largest positions reserves room for all the others.
function layOut(position) {
  laidOutAt = innerWidth;
  element("story").style.minHeight = "";
  for (const panel of panels) panel.layOut();
  const spread = range(0, 6).map((at) => Math.round((at * end) / 5));
  for (const at of [...largestPositions(), ...spread, position]) go(at);
}

function pause() {
  clearInterval(timer);
  timer = null;
  element("play").textContent = "Play";
  element("story").setAttribute("aria-live", "polite");
}

function play() {
  pause();
  if (current === end) go(0);
  const speed = +element("speed").value;
  const stride = Math.ceil(speed / 25);
  timer = setInterval(
    () => {
      go(current + stride);
      if (current === end) pause();
    },
    (1000 * stride) / speed,
  );
  element("play").textContent = "Pause";
  element("story").setAttribute("aria-live", "off");
}

function jump(position) {
  pause();
  go(position);
}

const toggle = () => (timer === null ? play() : pause());
const browse = (by) => panels.forEach((panel) => panel.choose(panel.chosen + by));
const keys = {
  ArrowLeft: (event) => jump(current - (event.shiftKey ? 10 : 1)),
  ArrowRight: (event) => jump(current + (event.shiftKey ? 10 : 1)),
  PageUp: () => jump(destinations.earlier()),
  PageDown: () => jump(destinations.later()),
  Home: () => jump(0),
  End: () => jump(end),
  c: () => jump(destinations["next-change"]()),
  C: () => keys.c(),
  " ": toggle,
  Escape: () => panels.forEach((panel) => panel.board.pick?.(null)),
  "[": () => browse(-1),
  "]": () => browse(1),
};

document.onkeydown = (event) => {
  const { tagName } = event.target;
  const isNative = tagName === "BUTTON" && event.key === " ";
  const isShortcut = event.metaKey || event.ctrlKey !== event.altKey; // both together are AltGr
  if (isNative || isShortcut || !keys[event.key]) return;
  if (tagName === "SELECT") event.target.blur(); // its up and down arrows still change the speed
  event.preventDefault();
  keys[event.key](event);
};
for (const [id, destination] of Object.entries(destinations)) {
  element(id).onclick = () => jump(destination());
}
// A clicked button does not take the focus, so Space still plays and pauses.
for (const button of document.querySelectorAll("button")) {
  button.onmousedown = (event) => event.preventDefault();
}
element("play").onclick = toggle;
element("speed").onchange = () => timer !== null && play();
element("position").max = end;
element("position").oninput = (event) => jump(+event.target.value);

document.title = `${recording.problem}: ${recording.methods.map((it) => it.label).join(" and ")}`;
element("title").textContent = document.title;
element("facts").textContent = `${recording.facts}. ${recording.whoActs}`;
element("notes").textContent = recording.notes.join(" ");
fill(
  element("panels"),
  panels.map((panel) => panel.node),
).classList.toggle("two", panels.length > 1);
element("grid-help").hidden = !recording.grid;
window.onresize = () => innerWidth !== laidOutAt && layOut(current);
layOut(1);
