// Verdicts and drift over time, as columns.

const ACTIONS = ['block', 'quarantine', 'challenge', 'watch', 'allow'];
const MINUTES_FOR_HOURS = { 1: 2, 24: 30, 168: 240, 720: 1440 };
const EXPECTED_UNUSUAL = 0.1;

const total = (numbers) => numbers.reduce((sum, number) => sum + (number ?? 0), 0);
const percent = (share) => `${(100 * share).toFixed(1)}%`;

async function loadTrends() {
  const { hours, ...selection } = filters('hours');
  const minutes = MINUTES_FOR_HOURS[hours];
  const [step, count] = [minutes * 60000, (hours * 60) / minutes];
  const first = (Math.floor(Date.now() / step) - count + 1) * step;
  const found = await latest('trends', api('activity', { ...selection, minutes, since: new Date(first).toISOString() }));
  const stretches = Array.from({ length: count }, (_, at) => {
    const start = first + at * step;
    return found.find((one) => Date.parse(one.start) === start) ?? { start: new Date(start).toISOString(), actions: {}, compared: 0 };
  });

  const [unusual, compared] = ['unusual', 'compared'].map((key) => total(found.map((one) => one[key])));
  const card = (title, figure) => element('div.panel', title, element('b', figure));
  const verdicts = stretches.map(({ actions }) => ACTIONS.map((action) => [action, actions[action] ?? 0]));
  const drift = stretches.map((one) => {
    const share = one.compared ? one.unusual / one.compared : 0;
    // One odd write among four is no drift.
    return [[share > 2 * EXPECTED_UNUSUAL && one.unusual >= 5 ? 'quarantine' : 'allow', share]];
  });
  fill(
    $('#trends'),
    element('div.cards',
      ACTIONS.map((action) => card(badge(action), total(found.map((one) => one.actions[action])))),
      card(element('span.soft', 'Drift'), compared ? percent(unusual / compared) : 'no baseline')),
    chart('Verdicts', 'Writes, by the action that the policy chose.', stretches, verdicts, String),
    chart('Drift', 'The share of writes that score above nine in ten reference entries. Well above the dashed line, look for an attack, or calibrate again.',
      stretches, drift, percent, EXPECTED_UNUSUAL),
  );
}

/** Each of `columns` is a list of [class, value], from the bottom up. */
function chart(title, caption, stretches, columns, format, line = null) {
  const heights = columns.map((parts) => total(parts.map(([, value]) => value)));
  const top = Math.max(...heights, line == null ? 1 : 2 * line);
  const sized = (spec, value) => {
    const part = element(spec);
    part.style.height = `${(100 * value) / top}%`;
    return part;
  };
  const column = (parts, at) =>
    Object.assign(element('div.column', parts.filter(([, value]) => value).map(([kind, value]) => sized(`span.${kind}`, value))), {
      title: `${new Date(stretches[at].start).toLocaleString()}: ${format(heights[at])}`,
    });
  return element('figure.panel', element('h2', title), element('figcaption.soft', caption), element('small.soft', format(top)),
    element('div.plot', columns.map(column), line != null && sized('div.expected', line)),
    element('div.axis.soft', [0, stretches.length >> 1, stretches.length - 1].map((at) => moment(stretches[at].start))));
}
