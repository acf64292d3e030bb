// The queue of held entries.

const UNDECIDED = ['held', 'challenged', 'waiting', 'cleared'];
/** To a reviewer an entry is released as soon as they say so, whether or not its store has collected it. */
const RELEASED = ['approved', 'released'];

const isUndecided = ({ status }) => UNDECIDED.includes(status);

function queueSelection() {
  const { action, status } = state.filter;
  return { ...selection(), action, status: status === 'released' ? RELEASED.join() : status };
}

QUESTIONS.counts = {
  subject: () => 'all',
  ask: async () => (await call('held', { query: { limit: 0 } })).counts,
};

QUESTIONS.queue = {
  subject: () => (state.view === 'queue' ? { ...queueSelection(), order: state.filter.order } : null),
  ask: askForQueue,
  follow: (queue, earlier) => ({ ...keepPlace(queue, earlier), picks: picksStillIn(queue) }),
};

async function askForQueue(query) {
  let matching;
  const entries = await firstOf(state.lengths.queue, ROWS_PER_CALL, async (last, limit) => {
    const page = await call('held', { query: { ...query, after: last?.id, limit } });
    matching = page.matching;
    return page.entries;
  });
  const rows = entries.map((held) => ({ ...held, key: held.id }));
  return { rows, matching, hasMore: matching.count > rows.length };
}

function drawHeldRow(held) {
  const { since, entry, verdict } = held;
  return drawRow(
    held,
    isUndecided(held) && drawPickBox(held),
    element('span.line', badge(verdict.action), element('b', verdict.score.toFixed(2)), moment(since)),
    drawPreview(entry),
    labelLine(entry.scope, entry.origin, entry.source),
    !isUndecided(held) && element('span.standing', standingOf(held)),
  );
}

function drawPreview({ text }) {
  return text ? element('span.preview.prose', piecesOf(text)) : element('i.preview.soft', 'Its text was deleted.');
}

const STANDINGS = {
  held: 'Held for a reviewer',
  challenged: 'Its user is being asked',
  waiting: 'Waits for a detector that failed',
  cleared: 'Passed a second screening',
  approved: 'Let through',
  released: 'Let through',
  discarded: 'Discarded',
};

/** Where an entry stands, and who put it there. */
function standingOf(held) {
  const review = held.reviews.at(-1);
  // An earlier review did not give it the status that it has now.
  const isByReview = !isUndecided(held) && review?.at === held.since;
  const words = isByReview ? wordsFor(review) : STANDINGS[held.status];
  return [words, held.status === 'approved' && '; its store has yet to collect it'];
}

const OUTCOMES = {
  released: 'Released by ',
  discarded: 'Discarded by ',
  confirmed: 'Confirmed by its user',
  declined: 'Declined by its user',
  expired: 'Its user did not answer in time',
};

const wordsFor = ({ outcome, reviewer }) => [OUTCOMES[outcome], reviewer && revealed(reviewer)];
