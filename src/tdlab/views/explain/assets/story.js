// One step of the experience, in words.

const strong = (text) => html("b", {}, text);
const ENDINGS = { terminated: " The episode ends.", truncated: " The episode is cut short here." };

function stepStory(timeline, moment) {
  const now = timeline.moments[moment];
  const arrival = strong(timeline.stateName(now.state));
  if (now.time === 0) return ["The agent starts in state ", arrival, "."];
  const before = timeline.moments[moment - 1];
  // A model may end an episode without any next state, and then gives the one that was left.
  const stays = now.ending !== "terminated" && "ends up where it was";
  const clauses = [
    hasChoices && ["takes action ", strong(timeline.actionName(before.action))],
    [costs ? "pays a cost of " : "gets a reward of ", strong(number(now.reward))],
    now.state === before.state ? stays : ["reaches state ", arrival],
  ].filter(Boolean);
  return [
    ["In state ", strong(timeline.stateName(before.state)), " the agent "],
    clauses.map((clause, at) => [at > 0 && (at === clauses.length - 1 ? " and " : ", "), clause]),
    [".", now.event && ` ${now.event}`, ENDINGS[now.ending]],
  ];
}

// Of a method that has no step at this position, because the other one's episode is longer.
function waitingStory(timeline, moment) {
  const { episode, time, ending } = timeline.moments[moment];
  if (ending && timeline.moments[moment + 1]) {
    return `Its episode ended at step ${time}, which is shown. It waits for the other method.`;
  }
  return `Its recording ends with episode ${episode}, step ${time}, which is shown.`;
}

const positionName = ({ episode, time }) =>
  strong(`Episode ${episode.toLocaleString("en")}${time ? `, step ${time}` : ""}.`);
