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
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) parent.append(child);
  return parent;
}

function button(spec, label, onclick) {
  return Object.assign(element(spec, label), { onclick });
}

// All that a browser would hide or obey, but for line breaks, tabs and an emoji's own selector.
const UNSEEN = /((?:(?![\n\t]|(?<=\p{Emoji})\uFE0F)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])+)/u;

/** The text, with its hidden characters spelt out. */
function revealed(text) {
  const spelt = (character) => {
    const code = character.codePointAt(0);
    // Tag characters mirror ASCII, and a model reads them as that.
    return code >= 0xe0020 && code < 0xe007f
      ? String.fromCodePoint(code - 0xe0000)
      : `\\u{${code.toString(16)}}`;
  };
  const hidden = (run) => Object.assign(element('span.unseen', [...run].map(spelt).join('')), { title: 'Hidden characters' });
  return element('bdi', (text ?? '').split(UNSEEN).map((piece, at) => (at % 2 ? hidden(piece) : piece)));
}

/** The same, with these spans marked. They count UTF-8 bytes, and may overlap. */
function highlighted(text, spans) {
  const [bytes, decoder, pieces] = [new TextEncoder().encode(text), new TextDecoder('utf-8', { ignoreBOM: true }), []];
  const part = (from, to) => revealed(decoder.decode(bytes.subarray(from, to)));
  let done = 0;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (end <= done) continue;
    pieces.push(part(done, Math.max(done, start)), element('mark', part(Math.max(done, start), end)));
    done = end;
  }
  return [...pieces, part(done)];
}

const badge = (action) => element(`span.badge.${action}`, action);

function moment(time) {
  const options = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' };
  return Object.assign(element('time', new Date(time).toLocaleString(undefined, options)), { title: time });
}

function notify(message, isError = false) {
  fill($('#notice'), revealed(message)).className = isError ? 'error' : '';
  clearTimeout(notify.timer);
  notify.timer = setTimeout(() => fill($('#notice')), isError ? 12000 : 4000);
}

/** Resolves to whether the reviewer agrees. Enter does, and Escape does not. */
function confirmed(title, consequence, verb) {
  const dialog = $('#confirm');
  fill($('#confirm h2'), title);
  fill($('#confirm p'), consequence);
  fill($('#yes'), verb).onclick = () => dialog.close('yes');
  $('#no').onclick = () => dialog.close('');
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === 'yes')));
}
