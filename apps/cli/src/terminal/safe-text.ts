// Text from users, models and tools must not be able to move the cursor, recolour, reorder or hide anything.

/** Controls but tab and line feed, line separators, bidi marks, and characters that take no room. */
const UNSAFE =
  /[^\P{Cc}\t\n]|[\p{Bidi_Control}\p{Cs}\u2028\u2029\u200B\u2060-\u2064\uFEFF\u{E0000}-\u{E007F}]/gu;

/** As JSON spells it, so that JSON text stays JSON with the same meaning. */
function escape(character: string): string {
  return character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');
}

/** Text with its line breaks, and everything unsafe spelled out. */
export function safeText(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNSAFE, escape);
}

/** The same on one line, where a line break could pass for Belay's own output. */
export function safeLine(text: string): string {
  return safeText(text).replace(/[\t\n]+/g, ' ');
}

export function safeJson(value: unknown, indent?: number): string {
  return safeText(JSON.stringify(value, undefined, indent));
}
