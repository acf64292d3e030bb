// Builds elements. Attackers write entries, so a string only ever becomes a text node.

const $ = (selector) => document.querySelector(selector);

/** `spec` is a tag with classes, as in `span.soft`. Children that are null or false are left out. */
function element(spec, ...children) {
  const [tag, ...classes] = spec.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  return fill(made, ...children);
}

function fill(parent, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) fragment.append(child);
  }
  parent.replaceChildren(fragment);
  return parent;
}

function button(spec, label, onclick) {
  return Object.assign(element(spec, label), { onclick });
}

/** The key lets an element keep the focus when it is drawn again. */
function keyed(key, made) {
  made.dataset.key = key;
  return made;
}

const badge = (action) => element(`span.badge.${action}`, action);

/** A time, in the reader's time zone. */
function moment(time) {
  const date = new Date(time);
  const options = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' };
  const title = date.toLocaleString(undefined, { dateStyle: 'full', timeStyle: 'long' });
  return Object.assign(element('time', date.toLocaleString(undefined, options)), { title, dateTime: date.toISOString() });
}

const figure = (number) => number.toLocaleString('en');
const counted = (number, one, several) => `${figure(number)} ${number === 1 ? one : several}`;
const total = (numbers) => numbers.reduce((sum, number) => sum + (number ?? 0), 0);

/** Each value is a string or a list of them. One that is null is left out. */
function drawFacts(facts) {
  const given = Object.entries(facts).filter(([, value]) => value != null);
  const lines = (value) => [value].flat().map((line) => element('div', revealed(line)));
  return element('dl', given.map(([name, value]) => [element('dt', name), element('dd', lines(value))]));
}
