// The filter. Each keystroke changes it at once, so that no list stays under a filter that it does not answer.

const TYPING_PAUSE_MILLISECONDS = 300;
let typingTimer;

const storedFilter = () => ({ ...NO_FILTER, ...JSON.parse(sessionStorage.filter ?? '{}') });
const propertyOf = (field) => (field.type === 'checkbox' ? 'checked' : 'value');

/** The scope and source, as the service selects by them. A part of a source is enough, unless the whole is asked for. */
function selection() {
  const { scope, source, isWholeSource } = state.filter;
  const wanted = source.trim();
  return { scope: scope.trim(), source: isWholeSource || !wanted ? wanted : `*${wanted}*` };
}

function changeFilter({ target: field }) {
  const filter = { ...state.filter, [field.name]: field[propertyOf(field)] };
  const isTyping = field.type === 'text';
  sessionStorage.filter = JSON.stringify(filter);
  clearTimeout(typingTimer);
  if (isTyping) typingTimer = setTimeout(() => update({ isTyping: false }), TYPING_PAUSE_MILLISECONDS);
  // What was listed, open or picked belongs to the filter before.
  update({ ...blankLists(), answers: { counts: state.answers.counts }, filter, isTyping });
}

function drawFilter() {
  for (const [name, value] of Object.entries(state.filter)) {
    const field = $('#filters').elements[name];
    // Setting a text that has not changed would move the caret.
    if (field[propertyOf(field)] !== value) field[propertyOf(field)] = value;
  }
}

$('#filters').oninput = changeFilter;
$('#filters').onsubmit = (event) => {
  event.preventDefault();
  document.activeElement.blur();
  refresh({ isTyping: false });
};
