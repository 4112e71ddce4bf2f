// The controls, which move every panel through the recording together.

const element = (id) => document.getElementById(id);
const roles = timelines.length > 1 ? ["acts", "learns from the same steps"] : [""];
const panels = recording.methods.map((method, at) => new Panel(method, timelines[at], roles[at]));
const end = moments.length - 1;
const allMoments = range(0, end + 1);
const boundaries = allMoments.filter((at) => moments[at].time === 0 || moments[at].ending);
const changing = allMoments.filter((at) => timelines.some((it) => it.changesAt(at).length));
let current = 0;
let timer = null;

function story() {
  const now = moments[current];
  const strong = (text) => html("b", {}, text);
  const episode = `Episode ${now.episode.toLocaleString("en")}`;
  if (now.time === 0)
    return [strong(episode), " begins in state ", strong(stateName(now.state)), "."];
  const before = moments[current - 1];
  const ending = {
    terminated: " The episode ends.",
    truncated: " The time limit cuts the episode.",
  };
  return [
    strong(`${episode}, step ${now.time}.`),
    " In state ",
    strong(stateName(before.state)),
    hasChoices
      ? [" the agent takes action ", strong(actionName(before.action)), ","]
      : " the agent",
    costs ? " pays a cost of " : " gets a reward of ",
    strong(number(now.reward)),
    " and reaches state ",
    strong(stateName(now.state)),
    ".",
    ending[now.ending],
  ];
}

const destinations = {
  back: () => current - 1,
  forward: () => current + 1,
  "next-change": () => changing.find((at) => at > current) ?? current,
  earlier: () => boundaries.findLast((at) => at < current) ?? 0,
  later: () => boundaries.find((at) => at > current) ?? end,
};

const within = (moment) => Math.max(Math.min(moment, end), 0);

function go(moment) {
  current = within(moment);
  element("position").value = current;
  fill(element("story"), story());
  for (const panel of panels) panel.show(current);
  for (const [id, destination] of Object.entries(destinations)) {
    element(id).setAttribute("aria-disabled", within(destination()) === current);
  }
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

function jump(moment) {
  pause();
  go(moment);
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
  "[": () => browse(-1),
  "]": () => browse(1),
};

document.onkeydown = (event) => {
  const { tagName } = event.target;
  const isNative = tagName === "SELECT" || (tagName === "BUTTON" && event.key === " ");
  const isShortcut = event.metaKey || event.ctrlKey !== event.altKey; // both together are AltGr
  if (isNative || isShortcut || !keys[event.key]) return;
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
go(1);
