// All that the page knows is in `state`, and all that it shows is drawn from there.

const PAGE = 50;
const NO_FILTER = { scope: '', source: '', isWholeSource: false, action: '', status: '', order: 'oldest-first', hours: '24' };

/** The state of a page on which nobody is signed in. */
function blankState() {
  return {
    token: null,
    reviewer: null, // The token's name, once the service has accepted it.
    outage: null, // Why the service gives no answers, for as long as it gives none.
    view: 'queue',
    filter: NO_FILTER,
    isTyping: false, // Nothing is asked while the filter is being typed.
    revision: 0, // Raising it has everything asked again.
    answers: {},
    ...blankLists(),
    dialog: null,
    progress: null, // It is set while an action is under way.
    doubt: null, // An action whose outcome is not known.
    notice: null,
  };
}

/** The part of the state that holds for one filter only. */
function blankLists() {
  return {
    lengths: { queue: PAGE, history: PAGE },
    openKeys: { queue: null, history: null },
    finding: null, // The position of the finding whose mark was asked for.
    picks: new Map(),
    pickingAll: null, // It stands for one attempt to pick all, while that is under way.
  };
}

let state = blankState();

/** Values are replaced and never changed in place, since `region` compares them by identity. */
function update(changes) {
  state = { ...state, ...changes };
  state.answers = withMissingAsked(state.answers);
  drawPage();
}

function refresh(changes = {}) {
  update({ ...changes, revision: state.revision + 1 });
}

const drawnFrom = new Map();

/** Whether any of these differs from what it was at the last call with this name. */
function hasChanged(name, inputs) {
  const earlier = drawnFrom.get(name);
  drawnFrom.set(name, inputs);
  return !earlier?.every((input, at) => input === inputs[at]);
}

/**
 * Fills an element anew if one of `inputs` has changed, and says whether it did. Otherwise the reader keeps
 * their selection and their place. An element with a `data-key` gets the focus back.
 */
function region(selector, inputs, draw) {
  if (!hasChanged(selector, inputs)) return false;
  const focused = document.activeElement?.dataset.key;
  const parent = fill($(selector), draw());
  if (focused) parent.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  return true;
}
