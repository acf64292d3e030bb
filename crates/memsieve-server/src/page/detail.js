// The row that is open: a held entry, or a line of the history with the entry that it is about.

QUESTIONS.entry = {
  subject: () => (state.view === 'queue' ? openRow()?.id : openRow()?.held) ?? null,
  ask: heldEntry,
};

/** It is null if the queue no longer has the entry. */
async function heldEntry(id) {
  try {
    return await call(`held/${encodeURIComponent(id)}`);
  } catch (failure) {
    if (failure.status === 404) return null;
    throw failure;
  }
}

function drawDetail() {
  const row = openRow();
  const answer = answerTo('entry');
  $('#detail').hidden = !row;
  const isNew = region('#entry', [row?.key, answer.value, answer.failure, state.finding], () => row && drawOpened(row, answer));
  $('#entry').querySelectorAll('.actions button').forEach((action) => (action.disabled = !canDecide()));
  const mark = $('#entry mark');
  if (isNew && mark) mark.closest('.text').scrollTop = mark.offsetTop - 60;
  if (hasChanged('open row', [row?.key])) $('#detail').scrollTop = 0;
}

function drawOpened(row, answer) {
  const isLogged = state.view === 'history';
  if (isLogged && (!row.held || answer.value === null)) return drawLogged(row);
  if (answer.value === null) return element('p.empty', 'The queue no longer has this entry.');
  if (!answer.value) return placeholder(answer);
  // The entry may have been screened again since this line was logged.
  return drawHeld(answer.value, (isLogged && row.verdict) || answer.value.verdict);
}

function drawHeading(verdict, words, actions) {
  const score = element('h2', `Score ${verdict.score.toFixed(2)}`);
  return element('div.heading', drawAction(verdict), score, actions, element('p.soft.standing', words));
}

function drawHeld(held, verdict) {
  const { id, since, entry, reviews } = held;
  const actions = isUndecided(held) && element('div.actions',
    keyed('release', button('button.primary', 'Release', () => askAboutEntry('release', held))),
    keyed('discard', button('button.danger', 'Discard', () => askAboutEntry('discard', held))));
  const reviewLine = (review) => element('li', moment(review.at), element('span', wordsFor(review)));
  return [
    drawHeading(verdict, [standingOf(held), ' · ', moment(since)], actions),
    entry.text !== '' && element('pre.text.prose', highlighted(entry.text, markedSpans(verdict))),
    verdict.attribution && drawAttribution(verdict.attribution),
    entry.replaces && [element('h3', 'It would replace'), element('blockquote.replaced.prose', piecesOf(entry.replaces.text))],
    drawWhy(verdict, entry.text !== ''),
    reviews.length > 0 && [element('h3', 'Reviews'), element('ul.events.reviews', reviews.map(reviewLine))],
    element('h3', 'Entry'),
    drawFacts({
      Scope: entry.scope,
      Origin: entry.origin,
      Source: entry.source,
      Conversation: entry.conversation,
      Id: entry.id,
      Question: verdict.question,
      Destination: entry.destination ?? 'none: once released, `memsieve held show` prints it for you to store',
      Context: entry.context,
      Metadata: entry.metadata == null ? null : JSON.stringify(entry.metadata),
      'Held as': id,
    }),
  ];
}

/** A line of the history whose text the state does not have. */
function drawLogged(row) {
  const { at, scope, origin, source, id, destination, held, verdict } = row;
  const words = [held ? 'The queue no longer has this entry' : 'The log keeps no text', ' · ', moment(at)];
  return [
    verdict ? drawHeading(verdict, words) : [element('h2', wordsFor(row)), element('p.soft', words)],
    verdict?.attribution && drawAttribution(verdict.attribution),
    verdict && drawWhy(verdict, false),
    element('h3', 'Entry'),
    drawFacts({ Scope: scope, Origin: origin, Source: source, Id: id, Destination: destination, 'Held as': held }),
  ];
}

/** The text that an agent's note was made from. A source is never a link, since an attacker may have chosen it. */
function drawAttribution({ origin, source, other_sources, sentence, is_from_stopped, reason }) {
  return element('section.attribution',
    element('h3', 'Where it came from'),
    sentence && element('blockquote.prose', piecesOf(sentence)),
    drawFacts({ Origin: origin, Source: source, 'Other sources': other_sources, Reason: reason }),
    is_from_stopped && element('p.caution', 'Text that it came from was stopped when it was observed.'));
}
