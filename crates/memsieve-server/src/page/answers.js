// What the page has asked of the service. An answer is filed under its subject, such as the filter, and
// cannot be had for any other. So no list outlives its filter, and no entry shows in place of another.

/**
 * Questions by name. `subject()` says what is wanted now, or is null. `ask(subject)` fetches that.
 * `follow(value, earlier)`, if there is one, gives the changes to the state that come with an answer.
 */
const QUESTIONS = {};

const keyOf = (name) => JSON.stringify(state.reviewer && QUESTIONS[name].subject());

/** It has a `value` or a `failure` once the service was heard. While it is asked again, the value stays. */
function answerTo(name) {
  const answer = state.answers[name];
  return answer?.key === keyOf(name) ? answer : {};
}

function isFresh(name) {
  const { value, failure, isPending } = answerTo(name);
  return value != null && !failure && !isPending;
}

function withMissingAsked(answers) {
  if (!state.reviewer || state.isTyping) return answers;
  const asked = { ...answers };
  for (const [name, question] of Object.entries(QUESTIONS)) {
    const subject = question.subject();
    const known = answerTo(name);
    if (subject == null || known.revision === state.revision) continue;
    asked[name] = { key: keyOf(name), revision: state.revision, isPending: true, value: known.value };
    // The question starts once the state is whole, since a call may change that.
    queueMicrotask(() => ask(name, subject, asked[name]));
  }
  return asked;
}

async function ask(name, subject, pending) {
  const heard = await QUESTIONS[name].ask(subject).then(
    (value) => ({ value: isSame(value, pending.value) ? pending.value : value }),
    (failure) => ({ value: failure.isPassing ? pending.value : undefined, failure }),
  );
  if (state.answers[name] !== pending) return;
  const answers = { ...state.answers, [name]: { ...pending, ...heard, isPending: false } };
  const isWanted = pending.key === keyOf(name) && !heard.failure;
  update({ answers, ...(isWanted && QUESTIONS[name].follow?.(heard.value, pending.value)) });
}

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** What stands in for an answer that is not there. It never looks like an empty list. */
function placeholder({ failure }) {
  if (!failure) return element('p.empty', 'Loading…');
  return element('p.empty', 'This could not be loaded. ', revealed(failure.message));
}
