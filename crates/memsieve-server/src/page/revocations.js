// The revocations in force: listing, making and undoing them.

QUESTIONS.revocations = {
  subject: () => (state.view === 'revocations' || openSource() ? 'all' : null),
  ask: async () => (await call('revocations')).sort((a, b) => Date.parse(b.until) - Date.parse(a.until)),
};

function drawRevocations() {
  const answer = answerTo('revocations');
  const isShown = state.view === 'revocations';
  region('#revocations', [isShown, answer.value, answer.failure], () => {
    if (!isShown) return null;
    if (!answer.value) return placeholder(answer);
    if (!answer.value.length) return element('p.empty', 'Nothing is revoked.');
    return element('ul.revocations', answer.value.map(drawRevocation));
  });
  // Until the list is loaded again, a button may offer what was just done.
  const isWaiting = Boolean(state.progress) || !(isFresh('revocations') || state.outage);
  document.querySelectorAll('.revoking').forEach((action) => (action.disabled = isWaiting));
}

function drawRevocation(revocation) {
  const undo = keyed(`undo ${revocation.id}`, button('button.revoking', 'Undo', () => askAboutUndoing(revocation)));
  return element('li', element('span.badge.block', 'revoked'), element('span', wordsForRevocation(revocation)), undo);
}

function wordsForRevocation({ source, scope, since, until }) {
  const named = (words, label, none) => label != null && [words, element('b', label ? revealed(label) : none)];
  return [
    'Writes',
    named(' from ', source, 'no source'),
    named(' in ', scope, 'no scope'),
    since && [' since ', moment(since)],
    [', up to ', moment(until)],
  ];
}

function askAboutRevoking(source) {
  const body = () =>
    element('p.soft', 'Reads in every scope will drop all that came from ', element('b', revealed(source)), ' until now.');
  confirmFirst('Revoke this source?', body, [{ label: 'Revoke', act: () => revoke(source) }]);
}

function askAboutUndoing(revocation) {
  const body = () => [
    element('p', wordsForRevocation(revocation)),
    element('p.soft', 'Their seals are good again, unless another revocation covers them.'),
  ];
  confirmFirst('Undo this revocation?', body, [{ label: 'Undo', act: () => undoRevocation(revocation.id) }]);
}

function revoke(source) {
  const earlier = new Set(answerTo('revocations').value?.map(({ id }) => id));
  const look = async () => {
    const hasHappened = (await call('revocations')).some((one) => one.source === source && !earlier.has(one.id));
    return { hasHappened, text: hasHappened ? 'The source is revoked.' : 'No revocation was made.' };
  };
  const made = ({ revocation, delete: writes, is_complete }) => {
    const covered = `${is_complete ? '' : 'over '}${counted(writes.length, 'logged write', 'logged writes')}`;
    return { notice: report(`Revocation ${revocation.id} covers ${covered}. \`memsieve look-back\` lists their ids.`) };
  };
  perform(() => call('revocations', { body: { source } }).then(made, (failure) => afterFailure(failure, { look })));
}

function undoRevocation(id) {
  const undone = 'The revocation is undone.';
  const look = async () => {
    const hasHappened = (await call('revocations')).every((one) => one.id !== id);
    return { hasHappened, text: hasHappened ? undone : 'The revocation is still in force.' };
  };
  const request = () => call(`revocations/${encodeURIComponent(id)}/undo`, { body: {} });
  perform(() => request().then(() => ({ notice: report(undone) }), (failure) => afterFailure(failure, { look })));
}
