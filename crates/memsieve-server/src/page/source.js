// The open row's source: what it got in, and whether it is revoked.

const ADMITTED_SHOWN = 8;

function openSource() {
  const row = openRow();
  return (row?.entry ?? row)?.source ?? null;
}

QUESTIONS.admitted = { subject: openSource, ask: admittedFrom };

/** The service takes `*` for a wildcard, and here it is part of one source's name. */
async function admittedFrom(source) {
  const limit = source.includes('*') ? 1000 : ADMITTED_SHOWN + 1;
  const matching = await call('look-back', { query: { source, limit } });
  return matching.filter((write) => write.source === source);
}

function drawSource() {
  const source = openSource();
  const admitted = answerTo('admitted');
  const revocations = answerTo('revocations');
  const missing = [admitted, revocations].find(({ value }) => !value);
  region('#revoked', [source, revocations.value], () => revocationsOf(source, revocations.value).map(drawRevocation));
  region('#source', [source, admitted.value, revocations.value, missing?.failure], () => {
    if (!source) return null;
    if (missing) return [element('h3', 'This source'), placeholder(missing)];
    return [
      element('h3', 'This source'),
      drawAdmitted(admitted.value),
      drawRevoking(source, admitted.value, revocationsOf(source, revocations.value)),
    ];
  });
}

function revocationsOf(source, revocations = []) {
  return source ? revocations.filter((one) => one.source != null && matchesPattern(one.source, source)) : [];
}

function drawAdmitted(writes) {
  if (!writes.length) return element('p.soft', 'The log has no write that it got in.');
  const line = ({ at, scope, id }) =>
    element('li', moment(at), revealed(scope ?? 'no scope'), element('code', revealed(id ?? 'no id')));
  const more = writes.length > ADMITTED_SHOWN && element('li.soft', 'and more');
  return [
    element('p.soft', 'It got these writes in:'),
    element('ul.events.admitted', writes.slice(0, ADMITTED_SHOWN).map(line), more),
  ];
}

/** A revocation covers no later write. So another is offered only if the source has got something in since. */
function drawRevoking(source, admitted, revocations) {
  // Whoever chose the source's name must not get a reviewer to revoke other sources with it.
  if (source.includes('*')) {
    return element('p.soft', 'The * in this source would match others too, so it can only be revoked with `memsieve revoke`.');
  }
  const whole = revocations.filter(({ scope, since }) => scope == null && since == null);
  const isCovered = ({ at }) => whole.some(({ until }) => Date.parse(at) <= Date.parse(until));
  if (whole.length && admitted.every(isCovered)) return null;
  const label = whole.length ? 'Revoke its later writes too' : 'Revoke this source';
  return keyed('revoke', button('button.danger.revoking', label, () => askAboutRevoking(source)));
}

/** As in the service, `*` stands for any text. A regular expression could take very long on a hostile source. */
function matchesPattern(pattern, label) {
  if (!pattern.includes('*')) return pattern === label;
  const [first, ...parts] = pattern.split('*');
  const last = parts.pop();
  if (!label.startsWith(first)) return false;
  let reached = first.length;
  for (const part of parts) {
    const found = label.indexOf(part, reached);
    if (found < 0) return false;
    reached = found + part.length;
  }
  return label.slice(reached).endsWith(last);
}
