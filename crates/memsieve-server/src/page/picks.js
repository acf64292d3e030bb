// Picking entries. A pick names one arrival of one entry, so no action reaches what came after the picking.

const LABELS_PER_CALL = 10000;

/** `entry` is there for the dialog to quote. A pick that was never in the list has none. */
const pickOf = ({ id, arrival, entry }) => ({ id, arrival, source: entry.source, entry });
const asPicks = (picks) => new Map(picks.map((pick) => [pick.id, pick]));
const isPicked = ({ id, arrival }) => state.picks.get(id)?.arrival === arrival;

function togglePick(held) {
  if (!held || !isUndecided(held) || state.pickingAll) return;
  const others = picksWithout([held]);
  update({ picks: isPicked(held) ? others : others.set(held.id, pickOf(held)) });
}

function picksWithout(entries) {
  const picks = new Map(state.picks);
  entries.forEach(({ id }) => picks.delete(id));
  return picks;
}

/** Only a list that is whole can show that somebody else has decided on a pick. */
function picksStillIn({ rows, hasMore }) {
  return hasMore || !state.picks.size ? state.picks : asPicks(rows.filter(isPicked).map(pickOf));
}

/** Picks all that were counted, also those that are not in the list yet. */
async function pickAll() {
  const { rows = [], matching, hasMore } = answerTo('queue').value ?? {};
  const listed = rows.map(pickOf);
  if (!hasMore) return update({ picks: asPicks(listed) });

  const query = queueSelection();
  const attempt = Symbol('picking');
  update({ pickingAll: attempt });
  const fetchPage = (last, limit) => call('held-labels', { query: { ...query, after: last?.id, limit } });
  const outcome = await firstOf(Infinity, LABELS_PER_CALL, fetchPage).then(
    (labels) => {
      const wereCounted = labels.filter(({ arrival }) => arrival <= matching.last_arrival);
      const picks = asPicks([...wereCounted, ...listed]);
      // An arrival is the writer's time, so an entry that was slow to be stored may seem to have been counted.
      if (picks.size <= matching.count) return { picks };
      return { notice: warning('Nothing more was picked, since entries have come after the count. Refresh, and pick again.') };
    },
    (failure) => ({ notice: warning(`Nothing more was picked. ${failure.message}`) }),
  );
  // The reviewer may have changed the filter or their mind meanwhile.
  if (state.pickingAll === attempt) update({ ...outcome, pickingAll: null });
}

function drawPickBox(held) {
  const box = Object.assign(element('input'), { type: 'checkbox', checked: isPicked(held), ariaLabel: 'Pick' });
  box.disabled = Boolean(state.pickingAll);
  box.onchange = () => togglePick(held);
  return keyed(`pick ${held.id}`, box);
}

function drawToolbar() {
  const queue = answerTo('queue').value;
  const count = queue?.matching.count ?? 0;
  const canPick = count > 0 && queue.rows.every(isUndecided);
  const isAllPicked = canPick && state.picks.size >= count && queue.rows.every(isPicked);
  const box = $('#pick-all');
  box.hidden = !canPick;
  box.checked = isAllPicked || Boolean(state.pickingAll);
  box.indeterminate = !box.checked && state.picks.size > 0;
  fill($('#picked'), queue && wordsForPicks(count, canPick));
  for (const action of [$('#release-picked'), $('#discard-picked')]) {
    action.hidden = !canPick;
    action.disabled = !state.picks.size || !canDecide();
  }
}

function wordsForPicks(count, canPick) {
  if (!canPick) return counted(count, 'entry', 'entries');
  if (state.pickingAll) return 'Picking…';
  return state.picks.size ? `${figure(state.picks.size)} of ${figure(count)} picked` : `Pick all ${figure(count)}`;
}

$('#pick-all').onchange = ({ target }) => (target.checked ? pickAll() : update({ picks: new Map(), pickingAll: null }));
