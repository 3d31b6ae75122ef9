// Subjects with wildcards, as sets.

/** The subjects that both match, or undefined if there are none. */
export function intersection(one: string, other: string): string | undefined {
  const [left, right] = [one.split('.'), other.split('.')];
  const shared: string[] = [];
  for (const [index, token] of left.entries()) {
    const against = right[index];
    if (against === undefined) return undefined;
    if (token === '>' || against === '>')
      return [...shared, ...(token === '>' ? right : left).slice(index)].join('.');
    if (token !== against && token !== '*' && against !== '*') return undefined;
    shared.push(token === '*' ? against : token);
  }
  return left.length === right.length ? shared.join('.') : undefined;
}

export function overlaps(one: string, other: string): boolean {
  return intersection(one, other) !== undefined;
}

export function covers(wide: string, narrow: string): boolean {
  return intersection(wide, narrow) === narrow;
}

/** The narrowest pattern that covers two that overlap. */
export function widened(one: string, other: string): string {
  const right = other.split('.');
  const tokens: string[] = [];
  for (const [index, token] of one.split('.').entries()) {
    if (token === '>' || right[index] === '>') return [...tokens, '>'].join('.');
    tokens.push(token === right[index] ? token : '*');
  }
  return tokens.join('.');
}
