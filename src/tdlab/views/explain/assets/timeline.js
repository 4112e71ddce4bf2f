// The moments of the experience, and each method's estimates at any of them.

const moments = recording.moments.map(([episode, time, state, action, reward, ending]) => ({
  episode,
  time,
  state,
  action,
  reward,
  ending,
}));

const isReward = (term) => term.kind.startsWith("reward");

function readTerm([kind, weight, value, moment, table, state, action]) {
  return { kind, weight: +weight, value: +value, moment, table, state, action };
}

function readUpdate([moment, origin, table, state, action, listed, ...rest]) {
  const [other, target, error, alpha, old, now, traced] = rest.slice(0, -1).map(Number);
  const changes = rest
    .at(-1)
    .map(([state, action, old, now]) => ({ state, action, old: +old, now: +now }));
  const terms = listed.map(readTerm);
  const rewards = terms.filter(isReward);
  const estimates = terms.filter((term) => !isReward(term));
  // A planning update recalls its state by itself, but its reward may tell which step it replays.
  const fromModel = rewards[0]?.moment === null;
  const first = origin ?? (rewards.length && !fromModel ? rewards[0].moment - 1 : null);
  const last = rewards.at(-1)?.moment ?? first;
  return {
    moment,
    table,
    state,
    action,
    terms,
    rewards,
    estimates,
    first,
    last,
    changes,
    byTrace: traced === 1,
    other,
    target,
    error,
    alpha,
    old,
    now,
    fromModel,
    recalled: origin === null,
  };
}

class Timeline {
  constructor(method) {
    this.updates = method.updates.map(readUpdate);
    this.byMoment = moments.map(() => []);
    for (const update of this.updates) this.byMoment[update.moment].push(update);
    this.rows = new Map(
      Object.entries(method.rows ?? {}).map(([state, row]) => [
        +state,
        new Map(row.map(([action, value]) => [action, +value])),
      ]),
    );
    this.applied = this.updates.length;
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
    for (const [moment] of moments.entries()) {
      this.seek(moment);
      for (const { state } of this.changesAt(moment)) look(state);
    }
  }
}

const timelines = recording.methods.map((method) => new Timeline(method));
