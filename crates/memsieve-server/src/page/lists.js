// What the queue and the history share: rows of which one is open, and more of them on request.
// The answer of each has `rows`, each with a `key`, and `hasMore`.

const LIST_VIEWS = ['queue', 'history'];
/** The service gives no more than 255 in one answer. */
const ROWS_PER_CALL = 250;

function listShown() {
  return LIST_VIEWS.includes(state.view) ? answerTo(state.view).value : undefined;
}

function openRow() {
  return listShown()?.rows.find(({ key }) => key === state.openKeys[state.view]);
}

function opening(key) {
  const isOther = key !== state.openKeys[state.view];
  return { openKeys: { ...state.openKeys, [state.view]: key }, ...(isOther && { finding: null }) };
}

/** The changes by which a row stays open in a new answer. If it has gone, the one that followed it opens. */
function keepPlace({ rows }, earlier) {
  const openKey = state.openKeys[state.view];
  const positions = new Map(rows.map(({ key }, at) => [key, at]));
  if (positions.has(openKey)) return {};
  const earlierKeys = (earlier?.rows ?? []).map(({ key }) => key);
  const above = earlierKeys.slice(0, Math.max(0, earlierKeys.indexOf(openKey)));
  const lastAbove = positions.get(above.findLast((key) => positions.has(key))) ?? -1;
  return opening((rows[lastAbove + 1] ?? rows.at(-1))?.key ?? null);
}

function move(step) {
  const list = listShown();
  if (!list) return;
  const next = list.rows[list.rows.indexOf(openRow()) + step];
  if (next) update(opening(next.key));
  else if (step > 0 && list.hasMore && isFresh(state.view)) showMore();
  $('li.current')?.scrollIntoView({ block: 'nearest' });
}

function showMore() {
  refresh({ lengths: { ...state.lengths, [state.view]: state.lengths[state.view] + PAGE } });
}

/** `lead` comes before the button that opens the row, and `lines` are in that. */
function drawRow({ key }, lead, ...lines) {
  const show = () => {
    update(opening(key));
    // On a narrow screen the entry is below the list.
    if (innerWidth < 800) $('#detail').scrollIntoView();
  };
  const isOpen = key === state.openKeys[state.view];
  const summary = keyed(key, button('button.summary', lines, show));
  summary.ariaCurrent = isOpen ? 'true' : null;
  return element(isOpen ? 'li.current' : 'li', lead, summary);
}

function drawList() {
  const answer = LIST_VIEWS.includes(state.view) ? answerTo(state.view) : {};
  const rows = answer.value?.rows;
  const drawOne = state.view === 'queue' ? drawHeldRow : drawHistoryRow;
  region('#rows', [rows, state.openKeys, state.picks, state.pickingAll], () => rows?.map(drawOne));
  region('#no-rows', [rows, answer.failure], () => {
    if (!rows) return placeholder(answer);
    return rows.length === 0 && element('p.empty', 'Nothing here.');
  });
  $('#more').hidden = !answer.value?.hasMore;
}

$('#more').onclick = showMore;
