// Signing in, calling the service, and choosing the view.

const VIEWS = { queue: loadQueue, history: loadHistory, trends: loadTrends };
const currentView = () => Object.keys(VIEWS).find((name) => location.hash === `#${name}`) ?? 'queue';

/** The token stays in this tab and travels in a header, so no other origin can make the browser send it. */
async function api(path, query, body) {
  const given = Object.entries(query ?? {}).filter(([, value]) => value != null && value !== '');
  const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, {
    method: body ? 'POST' : 'GET',
    headers: { Authorization: `Bearer ${sessionStorage.token}`, 'Content-Type': 'application/json' },
    body: body && JSON.stringify(body),
  });
  if (response.status === 401 || response.status === 403) {
    signOut();
    throw new Error('That is no operator token of this service.');
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const newest = {};

/** The answer, unless a later request of the same kind has been made meanwhile: then it never comes. */
async function latest(kind, request) {
  newest[kind] = request;
  const answer = await request;
  return newest[kind] === request ? answer : new Promise(() => {});
}

function filters(...own) {
  const form = new FormData($('#filters'));
  return Object.fromEntries(['scope', 'source', 'action', ...own].map((name) => [name, form.get(name).trim()]));
}

async function show() {
  const view = currentView();
  document.body.className = sessionStorage.token ? 'in' : 'out';
  if (!sessionStorage.token) return $('#token').focus();
  document.querySelectorAll('[data-view]').forEach((part) => (part.hidden = part.dataset.view !== view));
  document.querySelectorAll('nav a').forEach((link) => (link.ariaCurrent = link.hash === `#${view}` ? 'page' : null));
  await VIEWS[view]();
}

function signOut() {
  sessionStorage.clear();
  ['#entries', '#detail', '#decisions', '#trends'].forEach((part) => fill($(part)));
  show();
}

$('#sign-in').onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $('#token').value.trim();
  event.target.reset();
  show();
};
$('#sign-out').onclick = signOut;
$('#filters').onsubmit = $('#filters').onchange = (event) => {
  event.preventDefault();
  if (event.type === 'submit') document.activeElement.blur();
  show();
};
onhashchange = show;
onunhandledrejection = ({ reason }) => notify(reason.message, true);
onkeydown = (event) => {
  const isTyping = event.target.matches('input:not([type=checkbox]), select');
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || $('#confirm').open || !sessionStorage.token) return;
  const act = event.key === '/' ? () => $('[name=scope]').focus() : currentView() === 'queue' && QUEUE_KEYS[event.key];
  if (!act) return;
  event.preventDefault();
  act();
};
show();
