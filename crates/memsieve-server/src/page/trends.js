// Verdicts and drift over time, as columns.

const ACTIONS = ['block', 'quarantine', 'challenge', 'watch', 'allow'];
const EXPECTED_UNUSUAL = 0.1;
const DRIFT_CAPTION =
  'The share of all writes that score above nine in ten reference entries. ' +
  'Well above the dashed line, look for an attack, or calibrate again.';

const percent = (share) => `${(100 * share).toFixed(1)}%`;

function drawTrends() {
  const answer = answerTo('trends');
  const stretches = answer.value;
  region('#trends', [stretches, answer.failure, state.filter], () => {
    if (!stretches) return placeholder(answer);
    const actions = state.filter.action ? [state.filter.action] : ACTIONS;
    const countOf = (action) => total(stretches.map((one) => one.actions[action]));
    const hasWrites = total(ACTIONS.map(countOf)) > 0;
    const verdicts = stretches.map((one) => actions.map((action) => [action, one.actions[action] ?? 0]));
    const card = (action) => element('div.panel', badge(action), element('b', figure(countOf(action))));
    // An empty chart would look like no drift.
    const isDriftKnown = stretches.some(({ compared }) => compared > 0);
    return [
      element('div.cards', actions.map(card), drawDrift(stretches, hasWrites)),
      chart('Verdicts', 'Writes, by the action that the policy chose.', stretches, verdicts, figure),
      isDriftKnown && chart('Drift', DRIFT_CAPTION, stretches, stretches.map(driftColumn), percent, EXPECTED_UNUSUAL),
    ];
  });
}

function drawDrift(stretches, hasWrites) {
  const card = (...parts) => element('div.panel.drift', element('span.soft', 'Drift'), parts);
  const compared = total(stretches.map((one) => one.compared));
  if (!hasWrites) return card(element('b', 'No writes'));
  if (!compared) return card(element('b', 'No baseline'), element('small.soft', 'when these were written'));
  return card(element('b', percent(total(stretches.map((one) => one.unusual)) / compared)));
}

function driftColumn({ compared, unusual }) {
  const share = compared ? unusual / compared : 0;
  // One odd write among four is no drift.
  const isAlarming = share > 2 * EXPECTED_UNUSUAL && unusual >= 5;
  return [[isAlarming ? 'quarantine' : 'allow', share]];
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
  const column = (parts, at) => {
    const made = element('div.column', parts.filter(([, value]) => value).map(([kind, value]) => sized(`span.${kind}`, value)));
    return Object.assign(made, { title: `${nameOf(stretches[at])}: ${format(heights[at])}` });
  };
  const ticks = [stretches[0], stretches[stretches.length >> 1], stretches.at(-1)];
  return element('figure.panel',
    element('h2', title),
    element('figcaption.soft', caption),
    element('small.soft', format(top)),
    element('div.plot', columns.map(column), line != null && sized('div.expected', line)),
    element('div.axis.soft', ticks.map((stretch) => element('span', nameOf(stretch)))));
}

function nameOf({ start }) {
  const isDay = STRETCH_MINUTES[state.filter.hours] === 24 * 60;
  return isDay ? new Date(start).toLocaleDateString(undefined, { month: 'short', day: 'numeric' }) : moment(start).textContent;
}
