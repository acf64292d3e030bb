// The queue of held entries, and the one that is open beside it.

const PAGE = 50;
const UNDECIDED = ['held', 'challenged', 'waiting', 'cleared'];
const queue = { entries: [], current: null, picked: new Set() };

async function loadQueue({ more = false, position = 0 } = {}) {
  const after = more ? queue.entries.at(-1)?.id : null;
  const { entries, counts } = await latest('queue', api('held', { ...filters('status'), after, limit: PAGE }));
  queue.entries = more ? [...queue.entries, ...entries] : entries;
  queue.picked = new Set(queue.entries.map(({ id }) => id).filter((id) => queue.picked.has(id)));
  fill($('#open-count'), UNDECIDED.reduce((sum, status) => sum + counts[status], 0));
  $('#more-entries').hidden = entries.length < PAGE;
  const kept = queue.entries.find(({ id }) => id === queue.current);
  await openEntry((kept ?? queue.entries[position] ?? queue.entries.at(-1))?.id);
}

function drawQueue() {
  const row = ({ id, since, entry, verdict }) => {
    const box = Object.assign(element('input'), { type: 'checkbox', checked: queue.picked.has(id), ariaLabel: 'Pick' });
    box.onchange = () => pick(id);
    const summary = element(
      'button.summary',
      element('span.line', badge(verdict.action), element('b', verdict.score.toFixed(2)), moment(since)),
      element('span.preview', entry.text ? revealed(entry.text) : element('i.soft', 'no text')),
      element('span.labels.soft', revealed([entry.scope, entry.origin, entry.source].filter(Boolean).join(' · '))),
    );
    summary.onclick = () => openEntry(id).then(() => innerWidth < 800 && $('#detail').scrollIntoView());
    return element(id === queue.current ? 'li.current' : 'li', box, summary);
  };
  fill($('#entries'), queue.entries.length ? queue.entries.map(row) : element('li.empty', 'Nothing here.'));
  fill($('#picked'), queue.picked.size ? `${queue.picked.size} picked` : 'Pick all');
  $('#pick-all').checked = queue.picked.size > 0 && queue.picked.size === queue.entries.length;
  $('#release-picked').disabled = $('#discard-picked').disabled = !queue.picked.size;
}

function pick(id) {
  if (id && !queue.picked.delete(id)) queue.picked.add(id);
  drawQueue();
}

async function openEntry(id) {
  queue.current = id;
  drawQueue();
  // Cleared at once, so that a key never acts on one entry while another is shown.
  fill($('#detail')).hidden = !id;
  if (!id) return;
  const held = await latest('detail', api(`held/${id}`));
  if (queue.current !== id) return;
  const others = element('div');
  drawDetail(held, others);
  const { source } = held.entry;
  if (source) drawLookBack(others, source, await admittedFrom(source));
}

/** The service takes `*` for a wildcard, and here it is part of one source's name. */
async function admittedFrom(source) {
  const matching = await api('look-back', { source, limit: source.includes('*') ? 1000 : 9 });
  return matching.filter((one) => one.source === source);
}

function drawDetail({ id, status, since, entry, verdict }, others) {
  const telling = verdict.findings.filter((one) => one.evidence >= 0.005 || one.rarity == null || one.reason === verdict.reason);
  const marked = telling.filter((one) => one.span && (one.contribution >= verdict.score / 10 || one.reason === verdict.reason));
  const text = element('pre.text', highlighted(entry.text, marked.map((one) => one.span)));
  const facts = {
    Scope: entry.scope, Origin: entry.origin, Source: entry.source, Conversation: entry.conversation, Id: entry.id, Question: verdict.question,
    Destination: entry.destination ?? 'none: once released, `memsieve held show` prints it for you to store',
    Context: entry.context, Metadata: entry.metadata == null ? null : JSON.stringify(entry.metadata), 'Held as': id,
  };
  fill(
    $('#detail'),
    element('div.heading', badge(verdict.action), element('h2', `Score ${verdict.score.toFixed(2)}`),
      element('span.soft', `${status} since `, moment(since)),
      UNDECIDED.includes(status) && element('div.actions',
        button('button.primary', 'Release', () => decide('release', [id])),
        button('button.danger', 'Discard', () => decide('discard', [id])))),
    entry.text && text,
    verdict.attribution && drawAttribution(verdict.attribution),
    entry.replaces && [element('h3', 'It would replace'), element('blockquote.replaced', revealed(entry.replaces.text))],
    element('h3', 'Why'),
    element('p.soft', revealed(verdict.decided_by), verdict.is_scrutinised && '; its source is under scrutiny after a block'),
    element('ul.findings', telling.map((one) => drawFinding(one, verdict.score)),
      verdict.errors.map((error) => element('li', element('code', error.detector), element('span.block', error.is_ignored ? 'failed, ignored' : 'failed'), element('p', revealed(error.message))))),
    element('h3', 'Entry'),
    drawFacts(facts),
    others,
  );
  const mark = text.querySelector('mark');
  if (mark) text.scrollTop = mark.offsetTop - 60;
}

/** The text that an agent's note was made from. A source is never a link, since an attacker may have chosen it. */
function drawAttribution({ origin, source, other_sources, sentence, is_from_stopped, reason }) {
  return element('section.attribution',
    element('h3', 'Where it came from'),
    sentence && element('blockquote', revealed(sentence)),
    drawFacts({ Origin: origin, Source: source, 'Other sources': other_sources, Reason: reason }),
    is_from_stopped && element('p.block', 'Text that it came from was stopped when it was observed.'));
}

/** Each value is a string or a list of them. One that is null is left out. */
function drawFacts(facts) {
  const given = Object.entries(facts).filter(([, value]) => value != null);
  const lines = (value) => [value].flat().map((line) => element('div', revealed(line)));
  return element('dl', given.map(([name, value]) => [element('dt', name), element('dd', lines(value))]));
}

function drawFinding({ detector, signal, contribution, reason, not_counted }, score) {
  const bar = element('span');
  bar.style.width = `${score > 0 ? (100 * contribution) / score : 0}%`;
  return element('li', element('code', `${detector}.${signal}`), element('span.bar', bar), element('b', `+${contribution.toFixed(2)}`),
    element('p.soft', revealed(not_counted ? `${reason} (${not_counted})` : reason)));
}

function drawLookBack(place, source, admitted) {
  if (!admitted.length) return;
  const line = (one) => element('li', moment(one.at), revealed(one.scope ?? 'no scope'), element('code', revealed(one.id ?? 'no id')));
  // Whoever chose the source's name must not get a reviewer to revoke other sources with it.
  const revoking = source.includes('*')
    ? element('p.soft', 'The * in this source would match others too, so it can only be revoked with `memsieve revoke`.')
    : button('button.danger', 'Revoke this source', () => revoke(source));
  fill(place, element('h3', 'Admitted from this source'), element('ul.admitted', admitted.slice(0, 8).map(line),
    admitted.length > 8 && element('li.soft', 'and more')), revoking);
}

async function revoke(source) {
  const consequence = ['Reads in every scope will drop all that came from ', revealed(source), ' until now.'];
  if (!(await confirmed('Revoke this source?', consequence, 'Revoke'))) return;
  const { revocation, delete: writes } = await api('revocations', null, { source });
  notify(`Revocation ${revocation.id} covers ${writes.length} logged writes. \`memsieve look-back\` lists their ids.`);
}

const DECISIONS = {
  release: ['Release', 'Released', 'The agent will remember the text, and it will not be held in its scope again.'],
  discard: ['Discard', 'Discarded', 'The text is deleted from the queue, for good.'],
};

async function decide(action, ids) {
  const [verb, done, consequence] = DECISIONS[action];
  if (!ids.length || !(await confirmed(`${verb} ${ids.length === 1 ? 'this entry' : `${ids.length} entries`}?`, consequence, verb))) return;
  const position = Math.max(0, queue.entries.findIndex(({ id }) => id === queue.current));
  const failed = (await api(action, null, { ids })).filter((outcome) => outcome.error);
  notify(`${done} ${ids.length - failed.length}.${failed.length ? ` ${failed.length} not: ${failed[0].error}` : ''}`, failed.length > 0);
  await loadQueue({ position });
}

function move(step) {
  const next = queue.entries[queue.entries.findIndex(({ id }) => id === queue.current) + step];
  if (next) openEntry(next.id);
  $('li.current')?.scrollIntoView({ block: 'nearest' });
}

const targets = () => (queue.picked.size ? [...queue.picked] : [queue.current].filter(Boolean));

const QUEUE_KEYS = {
  j: () => move(1),
  k: () => move(-1),
  x: () => pick(queue.current),
  r: () => decide('release', targets()),
  d: () => decide('discard', targets()),
};

$('#release-picked').onclick = QUEUE_KEYS.r;
$('#discard-picked').onclick = QUEUE_KEYS.d;
$('#more-entries').onclick = () => loadQueue({ more: true });
$('#pick-all').onchange = ({ target }) => {
  queue.picked = new Set(target.checked ? queue.entries.map(({ id }) => id) : []);
  drawQueue();
};
