// Counts of writes over a period, in stretches that follow the reader's clock and calendar.

/** By the period's length in hours, the minutes of one stretch. */
const STRETCH_MINUTES = { 1: 2, 24: 30, 168: 240, 720: 1440 };
/** Every time zone is a whole number of quarter hours from UTC, by which the service counts. */
const QUARTER_HOUR = 15;

// The action is no part of the subject, since drift is a share of all writes.
QUESTIONS.trends = {
  subject: () => (state.view === 'trends' ? { ...selection(), hours: Number(state.filter.hours) } : null),
  ask: askForStretches,
};

async function askForStretches({ hours, ...query }) {
  const stretches = startsOf(hours).map((start) => ({ start, actions: {}, compared: 0, unusual: 0 }));
  const minutes = STRETCH_MINUTES[hours] < QUARTER_HOUR ? 1 : QUARTER_HOUR;
  const since = new Date(stretches[0].start).toISOString();
  for (const part of await call('activity', { query: { ...query, minutes, since } })) {
    const stretch = stretches.findLast(({ start }) => start <= Date.parse(part.start));
    stretch.compared += part.compared;
    stretch.unusual += part.unusual;
    for (const [action, count] of Object.entries(part.actions)) {
      stretch.actions[action] = (stretch.actions[action] ?? 0) + count;
    }
  }
  return stretches;
}

/** When each stretch begins, oldest first. The last one has the present moment. */
function startsOf(hours) {
  const minutes = STRETCH_MINUTES[hours];
  const count = (hours * 60) / minutes;
  const now = new Date();
  const startOf = (stepsBack) => {
    if (minutes < 60) return (Math.floor(now / (minutes * 60000)) - stepsBack) * minutes * 60000;
    // The calendar knows the days that have 23 or 25 hours.
    const step = minutes / 60;
    const hour = (Math.floor(now.getHours() / step) - stepsBack) * step;
    return new Date(now.getFullYear(), now.getMonth(), now.getDate(), hour).getTime();
  };
  return Array.from({ length: count }, (_, at) => startOf(count - 1 - at));
}
