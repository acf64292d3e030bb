// The frame around the views, the keys, and the start.

const VIEWS = ['queue', 'history', 'trends', 'revocations'];
const viewInAddress = () => VIEWS.find((name) => location.hash === `#${name}`) ?? 'queue';

/** Every part is drawn every time, hidden or not. So none keeps what the state has lost. */
function drawPage() {
  drawFrame();
  drawMessages();
  drawFilter();
  drawToolbar();
  drawList();
  drawDetail();
  drawSource();
  drawRevocations();
  drawTrends();
  drawDialog();
}

function drawFrame() {
  const counts = answerTo('counts').value;
  document.body.classList.toggle('in', Boolean(state.reviewer));
  document.body.classList.toggle('out', !state.token);
  $('#sign-out').hidden = !state.token;
  fill($('#reviewer'), state.reviewer && revealed(state.reviewer));
  fill($('#open-count'), counts && figure(total(UNDECIDED.map((status) => counts[status]))));
  for (const part of document.querySelectorAll('[data-views]')) {
    part.hidden = !part.dataset.views.split(' ').includes(state.view);
  }
  for (const link of document.querySelectorAll('nav a')) {
    link.ariaCurrent = link.hash === `#${state.view}` ? 'page' : null;
  }
  const isLoading = Object.keys(QUESTIONS).some((name) => answerTo(name).isPending);
  $('main').ariaBusy = String(isLoading || state.isTyping || Boolean(state.progress || state.pickingAll));
  if (hasChanged('token', [state.token]) && !state.token) $('#token').focus();
}

function drawMessages() {
  const { outage, progress, notice, reviewer } = state;
  region('#outage', [outage, reviewer], () =>
    outage && [revealed(outage), ' The page keeps trying.', reviewer && ' What it shows may be out of date.']);
  const dismiss = () => Object.assign(button('button', '×', () => update({ notice: null })), { ariaLabel: 'Dismiss' });
  region('#notice', [progress, notice], () => progress ?? (notice && [revealed(notice.text), dismiss()]));
  $('#notice').classList.toggle('warning', !progress && Boolean(notice?.isWarning));
}

/** Each key has the views in which it works. */
const KEYS = {
  '/': [['queue', 'history', 'trends'], () => $('#filters').elements.scope.focus()],
  j: [LIST_VIEWS, () => move(1)],
  k: [LIST_VIEWS, () => move(-1)],
  x: [['queue'], () => togglePick(openRow())],
  r: [['queue'], () => askAboutPicks('release')],
  d: [['queue'], () => askAboutPicks('discard')],
};

onkeydown = (event) => {
  const isTyping = event.target.matches('input:not([type=checkbox])');
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || state.dialog || !state.reviewer) return;
  const [views, act] = KEYS[event.key] ?? [[]];
  if (!views.includes(state.view)) return;
  // A select that has the focus would take the letter for the start of an option.
  event.preventDefault();
  act();
};
onhashchange = () => refresh({ view: viewInAddress(), finding: null, dialog: null });
onunhandledrejection = ({ reason }) => update({ progress: null, notice: warning(`Reload the page, which has failed: ${reason}`) });
resumeSession();
