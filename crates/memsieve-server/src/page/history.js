// The history: the policy's verdicts and people's reviews, as one list with the newest first.

QUESTIONS.history = {
  subject: () => (state.view === 'history' ? { ...selection(), action: state.filter.action } : null),
  ask: askForHistory,
  follow: keepPlace,
};

async function askForHistory(query) {
  const length = state.lengths.history;
  // One more than is shown tells whether there are more.
  const latest = (path) =>
    firstOf(length + 1, ROWS_PER_CALL, (last, limit) => call(path, { query: { ...query, before: last?.number, limit } }));
  const [reviews, decisions] = await Promise.all([latest('reviews'), latest('decisions')]);
  const rows = [...reviews.map(rowOfReview), ...decisions.map(rowOfDecision)];
  // The sort is stable, so a review stays above a verdict of the same second.
  rows.sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  return { rows: rows.slice(0, length), hasMore: rows.length > length };
}

const rowOfReview = (review) => ({ ...review, key: `review ${review.number}` });

function rowOfDecision(decision) {
  const { id, held } = decision.verdict;
  return { ...decision, id, held, key: `decision ${decision.number}` };
}

function drawHistoryRow(row) {
  const { at, scope, origin, source, id, verdict } = row;
  const heading = verdict ? [drawAction(verdict), element('b', verdict.score.toFixed(2))] : element('span.badge.review', row.outcome);
  const words = verdict ? verdict.reason && revealed(verdict.reason) : wordsFor(row);
  return drawRow(row, null,
    element('span.line', heading, moment(at)),
    words && element('span.preview', words),
    labelLine(scope, origin, source, id));
}

/** In monitor mode nothing is stopped, and the policy's choice is what a reviewer wants to see. */
function drawAction({ action, would_have }) {
  return [would_have && element('span.soft', 'would '), badge(would_have ?? action)];
}
