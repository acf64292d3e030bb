// Why an entry got its verdict, and which of its words each finding is about.

const isTelling = (finding, verdict) => finding.evidence >= 0.005 || finding.rarity == null || finding.reason === verdict.reason;

/** The span of the finding that was chosen, or else those of the findings that count most. */
function markedSpans(verdict) {
  const chosen = verdict.findings[state.finding];
  if (chosen?.span) return [chosen.span];
  const isChief = (finding) => finding.contribution >= verdict.score / 10 || finding.reason === verdict.reason;
  const marked = verdict.findings.filter((finding) => finding.span && isTelling(finding, verdict) && isChief(finding));
  return marked.map(({ span }) => span);
}

function jumpToFinding(position) {
  update({ finding: position });
  $('#entry mark')?.scrollIntoView({ block: 'center' });
}

function drawWhy(verdict, hasText) {
  const finding = (one, position) => isTelling(one, verdict) && drawFinding(one, position, verdict.score, hasText);
  const failure = ({ detector, is_ignored, message }) =>
    element('li',
      element('code', detector),
      element('span.block', is_ignored ? 'failed, ignored' : 'failed'),
      element('p', revealed(message)));
  return [
    element('h3', 'Why'),
    element('p.soft', revealed(verdict.decided_by), verdict.is_scrutinised && '; its source is under scrutiny after a block'),
    element('ul.findings', verdict.findings.map(finding), verdict.errors.map(failure)),
  ];
}

function drawFinding({ detector, signal, contribution, reason, not_counted, span }, position, score, hasText) {
  const name = element('code', `${detector}.${signal}`);
  const bar = element('span');
  bar.style.width = `${score > 0 ? (100 * contribution) / score : 0}%`;
  return element('li',
    span && hasText ? drawJump(name, position) : name,
    element('span.bar', bar),
    element('b', `+${contribution.toFixed(2)}`),
    element('p.soft', revealed(not_counted ? `${reason} (${not_counted})` : reason)));
}

function drawJump(name, position) {
  const jump = keyed(`finding ${position}`, button('button.link', name, () => jumpToFinding(position)));
  return Object.assign(jump, { title: 'Show it in the text', ariaCurrent: position === state.finding ? 'true' : null });
}
