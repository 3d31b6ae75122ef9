const rounded = (number) => Number(number.toPrecision(3));
const roundedAll = (figures) => Object.entries(figures).map(([name, value]) => [name, rounded(value)]);

function requirement({ atLeast, atMost, under }) {
  if (atLeast !== undefined) return { text: `at least ${atLeast}`, holds: (value) => value >= atLeast };
  if (atMost !== undefined) return { text: `at most ${atMost}`, holds: (value) => value <= atMost };
  if (under !== undefined) return { text: `under ${under}`, holds: (value) => value < under };
  return undefined;
}

export function printRow({ name, value, from = {}, ...limits }) {
  const figures = roundedAll(from).map((pair) => pair.join(' '));
  const required = requirement(limits);
  const notes = [...(required ? [`required: ${required.text}`] : []), ...figures];
  console.log(`  ${name}: ${rounded(value)}${notes.length > 0 ? ` (${notes.join(', ')})` : ''}`);
}

export function printEngines(engines) {
  const rows = Object.entries(engines).map(([name, it]) => [name, Object.fromEntries(roundedAll(it))]);
  if (rows.length > 0) console.table(Object.fromEntries(rows));
}

/** A requirement is met only if every pass meets it. */
export function printSummary(passes, { isSmoke }) {
  const lines = passes[0].rows.map((row, index) => {
    const values = passes.map(({ rows }) => rows[index].value);
    const required = requirement(row);
    const line = Object.fromEntries(values.map((value, pass) => [`pass ${pass + 1}`, rounded(value)]));
    if (required) line.required = required.text;
    if (required && !isSmoke) line.met = values.every(required.holds);
    return [row.name, line];
  });
  if (lines.length > 0) console.table(Object.fromEntries(lines));
  if (isSmoke) console.log('At the smoke size these figures mean nothing.');
}
