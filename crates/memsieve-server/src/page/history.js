// The decision log.

let oldestShown = null;

async function loadHistory({ more = false } = {}) {
  const decisions = await latest('history', api('decisions', { ...filters(), before: more ? oldestShown : null, limit: PAGE }));
  const row = ({ at, scope, origin, source, verdict }) =>
    element('tr',
      element('td', moment(at)),
      element('td', verdict.would_have && element('span.soft', 'would '), badge(verdict.would_have ?? verdict.action)),
      element('td.number', verdict.score.toFixed(2)),
      [scope, origin, source, verdict.id].map((label) => element('td.label', revealed(label))),
      element('td.why.soft', revealed(verdict.reason)));
  fill($('#decisions'), more && [...$('#decisions').children], decisions.map(row));
  oldestShown = decisions.at(-1)?.number;
  $('#more-decisions').hidden = decisions.length < PAGE;
}

$('#more-decisions').onclick = () => loadHistory({ more: true });
