/** Shorter values turn up in ordinary results by chance. */
const SHORTEST_SECRET = 6;

/**
 * The value in base64, alone and inside longer data such as `user:password`. There it may start at any of
 * three offsets, and the characters at its edges depend on its neighbours.
 */
function base64Forms(value: string): string[] {
  const bytes = Buffer.from(value);
  const whole = bytes.toString('base64');
  const embedded = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 8) / 6), Math.floor(((offset + bytes.length) * 8) / 6)),
  );
  return [whole, whole.replaceAll('=', ''), ...embedded].flatMap((form) => [
    form,
    form.replaceAll('+', '-').replaceAll('/', '_'),
    form.replaceAll('/', '\\/'),
    encodeURIComponent(form),
  ]);
}

function urlForms(value: string): string[] {
  const component = encodeURIComponent(value);
  const form = new URLSearchParams({ v: value }).toString().slice('v='.length);
  return [component, component.replaceAll('%2F', '/'), form, encodeURI(value)].flatMap((encoded) => [
    encoded,
    encoded.replace(/%[\dA-F]{2}/g, (escape) => escape.toLowerCase()),
  ]);
}

function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Encoders differ in whether they escape slashes, HTML's characters and all that is not ASCII. */
function jsonForms(value: string): string[] {
  const escaped = JSON.stringify(value).slice(1, -1);
  const ascii = escaped.replace(/[^ -~]/g, unicodeEscape);
  const html = escaped.replace(/[<>&]/g, unicodeEscape);
  return [escaped, ascii, html].flatMap((form) => [form, form.replaceAll('/', '\\/')]);
}

/** The spellings in which a tool may echo a secret. None for a very short one. */
export function formsOf(secret: string): string[] {
  const value = secret.trim().toWellFormed();
  if (value.length < SHORTEST_SECRET) return [];
  return [...new Set([value, ...urlForms(value), ...jsonForms(value), ...base64Forms(value)])];
}
