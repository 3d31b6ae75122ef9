/** The first `length` UTF-16 units of `text`, less half a surrogate pair at the cut. */
export function head(text: string, length: number): string {
  return text.slice(0, length).replace(/[\uD800-\uDBFF]$/, '');
}

/** The last `length` UTF-16 units of `text`, less half a surrogate pair at the cut. */
export function tail(text: string, length: number): string {
  return text.slice(Math.max(0, text.length - length)).replace(/^[\uDC00-\uDFFF]/, '');
}

/** `text` in at most `length` units, ending in an ellipsis if it was cut. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${head(text, length - 1)}…`;
}

/** Nothing in `text` can close the element, or open another. */
export function asData(kind: string, name: string, text: string): string {
  return `<data kind="${kind}" name=${JSON.stringify(name)}>\n${text.replace(/<(?=[\s/]{0,16}data)/gi, '&lt;')}\n</data>`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Such as `ENOENT`. Empty if the error has none. */
export function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}
