// Shows users' text: in its own direction, with hidden characters spelt out and spans marked.

// All that a browser would hide or obey, but for line breaks, tabs and an emoji's own selector.
const UNSEEN = /((?:(?![\n\t]|(?<=\p{Emoji})\uFE0F)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])+)/u;

function speltOut(character) {
  const code = character.codePointAt(0);
  // Tag characters mirror ASCII, and a model reads them as that.
  const isTag = code >= 0xe0020 && code < 0xe007f;
  return isTag ? String.fromCodePoint(code - 0xe0000) : `\\u{${code.toString(16)}}`;
}

/** Nodes for a part of a text. They are not isolated, so the parts of a line that reads from the right stay in order. */
function piecesOf(text) {
  const hidden = (run) => Object.assign(element('span.unseen', [...run].map(speltOut).join('')), { title: 'Hidden characters' });
  return text.split(UNSEEN).map((piece, at) => (at % 2 ? hidden(piece) : piece));
}

/** A whole label or sentence, which cannot change the order of the words around it. */
const revealed = (text) => element('bdi', piecesOf(text ?? ''));

/** Labels on one line. Those that are missing are left out. */
const labelLine = (...labels) =>
  element('span.labels.soft', labels.filter(Boolean).map((label, at) => [at > 0 && ' · ', revealed(label)]));

/** The pieces of a text, with these spans marked. They count UTF-8 bytes, and may overlap. */
function highlighted(text, spans) {
  const bytes = new TextEncoder().encode(text);
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  const part = (from, to) => piecesOf(decoder.decode(bytes.subarray(from, to)));
  const pieces = [];
  let done = 0;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (end <= done) continue;
    const from = Math.max(done, start);
    pieces.push(part(done, from), element('mark', part(from, end)));
    done = end;
  }
  return [...pieces, part(done)];
}
