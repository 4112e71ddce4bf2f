// Each method's experience and updates, and its estimates at any moment.

const isReward = (term) => term.kind.startsWith("reward");

function readMoment([episode, time, state, action, reward, ending, event]) {
  return { episode, time, state, action, reward: +reward, ending, event };
}

function readTerm([kind, weight, value, moment, table, state, action]) {
  return { kind, weight: +weight, value: +value, moment, table, state, action };
}

function readTraces({ rows, error, visit }) {
  const [before, decay, kept, added] = (visit ?? []).map(Number);
  return {
    rows: rows.map(([state, action, ...numbers]) => {
      const [z, alpha, old, now] = numbers.map(Number);
      return { state, action, z, alpha, old, now };
    }),
    error: +error,
    visit: visit && { before, decay, kept, added },
  };
}

function readUpdate(timeline, fields) {
  const [moment, origin, table, state, action, listed, changed, numbers, alpha, optional] = fields;
  const [other, target, old, now] = numbers.map(Number);
  const terms = listed.map(readTerm);
  const rewards = terms.filter(isReward);
  // A planning update picks its own state, but its reward may tell which step it replays.
  const fromModel = rewards[0]?.moment === null;
  const first = origin ?? (rewards.length && !fromModel ? rewards[0].moment - 1 : null);
  return {
    ...{ timeline, moment, table, state, action, terms, rewards, other, target, old, now },
    ...{ fromModel, first, last: rewards.at(-1)?.moment ?? first, isPlanned: origin === null },
    estimates: terms.filter((term) => !isReward(term) && term.kind !== "average"),
    changes: changed.map(([state, action, old, now]) => ({ state, action, old: +old, now: +now })),
    alpha: +alpha,
    scheduledAlpha: optional.scheduledAlpha,
    critic: optional.critic && readTerm(optional.critic),
    policies: optional.policies ?? {},
    traces: optional.traces && readTraces(optional.traces),
    average: optional.average?.map(Number),
    addition: optional.addition && +optional.addition[0],
    isDirect: optional.isDirect,
  };
}

class Timeline {
  constructor(method) {
    this.method = method;
    this.moments = method.moments.map(readMoment);
    this.updates = method.updates.map((fields) => readUpdate(this, fields));
    this.byMoment = this.moments.map(() => []);
    for (const update of this.updates) this.byMoment[update.moment].push(update);
    this.rows = new Map(
      Object.entries(method.rows).map(([state, row]) => [
        +state,
        new Map(row.map(([action, value]) => [action, +value])),
      ]),
    );
    this.applied = this.updates.length;
  }

  stateName(state) {
    return this.method.states[state];
  }

  actionName(action) {
    return this.method.actions[action];
  }

  estimateName({ table, state, action }) {
    const name = this.stateName(state);
    if (action !== null) return `${table}(${name}, ${this.actionName(action)})`;
    return name.startsWith("(") ? `${table}${name}` : `${table}(${name})`;
  }

  // Apply or undo changes until the estimates are those after this moment's updates.
  seek(moment) {
    while (this.updates[this.applied]?.moment <= moment) this.write(this.applied++, "now");
    while (this.updates[this.applied - 1]?.moment > moment) this.write(--this.applied, "old");
  }

  write(index, side) {
    for (const change of this.updates[index].changes) {
      this.rows.get(change.state)?.set(change.action, change[side]);
    }
  }

  changesAt(moment) {
    return this.byMoment[moment].flatMap((update) => update.changes);
  }

  best(state) {
    const values = [...this.rows.get(state).values()];
    return values.length ? Math[BEST](...values) : 0;
  }

  // The best actions, or none while they are all alike.
  greedy(state) {
    const row = [...this.rows.get(state)];
    const best = this.best(state);
    const leaders = row.filter(([, value]) => value === best);
    return leaders.length < row.length ? leaders.map(([action]) => action) : [];
  }

  // Calls `visit` with each value that is ever coloured: a grid shows only each state's best.
  survey(visit) {
    const look = (state) =>
      recording.grid ? visit(this.best(state)) : this.rows.get(state)?.forEach(visit);
    this.seek(-1);
    [...this.rows.keys()].forEach(look);
    for (const moment of this.moments.keys()) {
      this.seek(moment);
      for (const { state } of this.changesAt(moment)) look(state);
    }
  }
}

const timelines = recording.methods.map((method) => new Timeline(method));

// The player's positions: an episode and a time, with each method's latest moment by then. So
// methods that act for themselves begin each episode together, and the quicker one waits.
function alignedPositions() {
  const compare = (a, b) => a.episode - b.episode || a.time - b.time;
  const all = timelines.flatMap((timeline) => timeline.moments).sort(compare);
  const reached = timelines.map(() => 0);
  return all
    .filter((now, at) => at === 0 || compare(all[at - 1], now) < 0)
    .map((now) => {
      for (const [which, { moments }] of timelines.entries()) {
        const next = moments[reached[which] + 1];
        if (next && compare(next, now) === 0) reached[which]++;
      }
      const isLive = reached.map((at, which) => compare(timelines[which].moments[at], now) === 0);
      return { episode: now.episode, time: now.time, moments: [...reached], isLive };
    });
}

const positions = alignedPositions();
