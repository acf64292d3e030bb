// Releasing and discarding.

/** Each entry takes a write to disk, and a request must end well within the page's patience. */
const ENTRIES_PER_CALL = 25;
const NAMED_IN_DIALOG = 3;
const SOURCES_IN_DIALOG = 8;

const DECISIONS = {
  release: {
    verb: 'Release',
    past: 'Released',
    statuses: RELEASED,
    consequence: 'The agent will remember the text, and it will not be held in its scope again.',
  },
  discard: {
    verb: 'Discard',
    past: 'Discarded',
    statuses: ['discarded'],
    consequence: 'The text is deleted from the queue, for good.',
  },
};

/** Until a list is loaded again, it may show what was just decided. In an outage, the attempt says why it fails. */
function canDecide() {
  return !state.progress && !state.pickingAll && (isFresh(state.view) || Boolean(state.outage));
}

/** The keys and the toolbar act on the picks, or else on the open entry. */
function askAboutPicks(action) {
  const held = openRow();
  if (!canDecide() || !held) return;
  if (!state.picks.size) return askAboutEntry(action, held);

  const { verb, consequence } = DECISIONS[action];
  const picks = [...state.picks.values()];
  const isOpenLeftOut = !isPicked(held);
  const body = () => [
    drawTargets(picks),
    isOpenLeftOut && element('p.caution', 'The entry that is open is not picked, and is left alone.'),
    element('p.soft', consequence),
  ];
  const choices = [{ label: `${verb} ${figure(picks.length)}`, act: () => decide(action, picks) }];
  if (isOpenLeftOut) choices.unshift({ label: 'The open one instead', act: () => askAboutEntry(action, held) });
  confirmFirst(`${verb} ${counted(picks.length, 'picked entry', 'picked entries')}?`, body, choices);
}

function askAboutEntry(action, held) {
  if (!canDecide() || !isUndecided(held)) return;
  const { verb, consequence } = DECISIONS[action];
  const picks = [pickOf(held)];
  const body = () => [drawTargets(picks), element('p.soft', consequence)];
  confirmFirst(`${verb} this entry?`, body, [{ label: verb, act: () => decide(action, picks) }]);
}

/** Quotes the first few, and says which sources all of them are from. */
function drawTargets(picks) {
  const named = picks.filter(({ entry }) => entry).slice(0, NAMED_IN_DIALOG);
  const quote = ({ entry }) => element('li', drawPreview(entry), labelLine(entry.scope, entry.origin, entry.source));
  const unnamed = picks.length - named.length;
  return [
    element('ul.targets', named.map(quote)),
    unnamed > 0 && [element('p', `And ${figure(unnamed)} more. By source, all of them are:`), drawSources(picks)],
  ];
}

function drawSources(picks) {
  const bySource = [...Map.groupBy(picks, ({ source }) => source ?? null)].sort(([, a], [, b]) => b.length - a.length);
  const line = ([source, own]) => element('li', element('b', figure(own.length)), ' from ', source ? revealed(source) : 'no source');
  const others = bySource.slice(SOURCES_IN_DIALOG);
  const fromOthers = figure(total(others.map(([, own]) => own.length)));
  return element('ul.sources', bySource.slice(0, SOURCES_IN_DIALOG).map(line),
    others.length > 0 && element('li', element('b', fromOthers), ` from ${counted(others.length, 'other source', 'other sources')}`));
}

function decide(action, picks) {
  perform(async () => {
    const summary = (done) => {
      const share = done === picks.length ? '' : `${figure(done)} of `;
      return `${DECISIONS[action].past} ${share}${counted(picks.length, 'entry', 'entries')}.`;
    };
    const refusals = [];
    for (let sent = 0; sent < picks.length; sent += ENTRIES_PER_CALL) {
      const part = picks.slice(sent, sent + ENTRIES_PER_CALL);
      const done = sent - refusals.length;
      if (sent > 0) update({ progress: summary(done) });
      try {
        refusals.push(...(await send(action, part)));
      } catch (failure) {
        const look = () => lookAt(action, part, (more) => summary(done + more));
        return afterFailure(failure, { done: done > 0 ? summary(done) : '', look });
      }
    }
    const text = summary(picks.length - refusals.length);
    return { notice: refusals.length ? warning(`${text} The first that was left alone: ${refusals[0]}.`) : report(text) };
  });
}

/** Resolves to the reasons for which some were left alone. */
async function send(action, picks) {
  const ids = picks.map(({ id }) => id);
  const arrivals = Object.fromEntries(picks.map(({ id, arrival }) => [id, arrival]));
  const outcomes = await call(action, { body: { ids, arrivals } });
  update({ picks: picksWithout(picks) });
  return outcomes.map(({ error }) => error).filter(Boolean);
}

/** Finds out what became of a request that got no answer. */
async function lookAt(action, picks, summary) {
  const decided = [];
  for (const pick of picks) {
    const held = await heldEntry(pick.id);
    if (held?.arrival === pick.arrival && DECISIONS[action].statuses.includes(held.status)) decided.push(pick);
  }
  if (decided.some(isPicked)) update({ picks: picksWithout(decided) });
  return { text: summary(decided.length), hasHappened: decided.length === picks.length };
}

$('#release-picked').onclick = () => askAboutPicks('release');
$('#discard-picked').onclick = () => askAboutPicks('discard');
