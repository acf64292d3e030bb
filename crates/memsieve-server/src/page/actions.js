// Actions that change something: asking the reviewer, doing it, and saying what became of it.

/** A service that was paused may still work on a request after it is back, so one look is not enough. */
const LOOKS_INTO_A_DOUBT = 20;

const report = (text) => ({ text, isWarning: false });
const warning = (text) => ({ text, isWarning: true });

/**
 * Opens the dialog. `body()` draws what the action touches. Each of `choices` has a `label` and
 * an `act`, and Enter takes the last one.
 */
function confirmFirst(title, body, choices) {
  if (!state.progress) update({ dialog: { title, body, choices } });
}

function drawDialog() {
  const { dialog } = state;
  const choice = ({ label, act }, at) =>
    button(at === dialog.choices.length - 1 ? 'button.primary' : 'button', label, () => {
      update({ dialog: null });
      act();
    });
  const isNew = region('#confirm', [dialog], () => dialog && [
    element('h2', dialog.title),
    dialog.body(),
    element('div.actions', button('button', 'Cancel', () => update({ dialog: null })), dialog.choices.map(choice)),
  ]);
  if (!isNew) return;
  if (!dialog) return $('#confirm').close();
  if (!$('#confirm').open) $('#confirm').showModal();
  $('#confirm .primary').focus();
}

$('#confirm').oncancel = () => update({ dialog: null });
// A browser may close a dialog without cancelling it first.
$('#confirm').onclose = ({ target }) => target.open || update({ dialog: null });

/** Runs `work`, which resolves to a `notice` and perhaps a `doubt`, and then has everything asked again. */
async function perform(work) {
  if (state.outage) return update({ notice: warning(`Nothing was done. ${state.outage}`) });
  update({ progress: 'Working…', notice: null, doubt: null });
  refresh({ ...(await work()), progress: null });
}

/**
 * What to say when a request has failed. `look()` finds out later what became of it, and resolves to
 * a `text` and to whether the action `hasHappened`.
 */
function afterFailure(failure, { done = '', look }) {
  if (failure.isRefusal) return { notice: warning(`${done || 'Nothing was done.'} ${failure.message}`) };
  const text = `${done} ${failure.message} It is not known whether the last request took effect. That will show here.`;
  return { notice: warning(text.trim()), doubt: { look, looksLeft: LOOKS_INTO_A_DOUBT, text: null } };
}

async function lookIntoDoubt() {
  const { doubt } = state;
  if (!doubt) return;
  const { text, hasHappened } = await doubt.look();
  if (state.doubt !== doubt) return;
  const isSettled = hasHappened || doubt.looksLeft === 1;
  update({ doubt: isSettled ? null : { ...doubt, text, looksLeft: doubt.looksLeft - 1 } });
  if (text === doubt.text) return;
  const lead = hasHappened ? 'The request did take effect.' : 'The request has not taken effect, or not in full.';
  refresh({ notice: (hasHappened ? report : warning)(`${lead} ${text}`) });
}
