// The guard's reasons in words for an approver. Stored verdicts must replay, so the guard keeps its own wording.

const PHRASES: readonly (readonly [RegExp, string])[] = [
  [/^\S+ needs approval \(authority: review\)$/, 'A person must approve every use of this tool'],
  [
    /^\S+ needs the customer's confirmation \(authority: confirm\)$/,
    'The customer must confirm every use of this tool',
  ],
  [/^writes need approval \(autonomy: propose\)$/, 'This agent may change nothing until a person approves'],
  [
    /^writes need approval \(a fork that is not live\)$/,
    'This is a trial copy of an earlier run, which may already have done this',
  ],
  [
    /^all runs share these notes \(memory has no key\)$/,
    'Every conversation with this agent will read this note',
  ],
];

/** Reasons are joined by semicolons. One inside a quoted value, which a model wrote, starts no sentence of its own. */
const ONE_REASON = /(?:"(?:\\.|[^"\\])*"|(?!; ).)+/gs;
const UNGROUNDED = /^[\w.-]+ (?:"|-?\d|true|false).* did not come from ([\w. -]+)$/;
const UNEXPLAINED_RULE = 'matched the rule ';
const COMPARISON =
  /^(?:args|input|lookup|context)\.([\w.]+) *(>=|<=|==|!=|>|<) *(-?[\d.]+|true|false|'[^']*'|"[^"]*")$/;
const OPERATORS: Readonly<Record<string, string>> = {
  '>': 'is more than',
  '>=': 'is at least',
  '<': 'is less than',
  '<=': 'is at most',
  '==': 'is',
  '!=': 'is not',
};

/** One sentence for each of the reasons that a verdict joins. */
export function plainReasons(reason: string): string[] {
  return (reason.match(ONE_REASON) ?? []).map((part) => {
    const text = inWords(part.trim());
    // A first word such as `order_id` or `iPhone` is a name, and keeps its spelling.
    return text
      .replace(/^\p{Ll}(?=\p{Ll}*[ ,])/u, (first) => first.toUpperCase())
      .replace(/(?<![.!?])$/, '.');
  });
}

function inWords(reason: string): string {
  if (reason.startsWith(UNEXPLAINED_RULE)) return ruleInWords(reason.slice(UNEXPLAINED_RULE.length));
  const wanted = UNGROUNDED.exec(reason)?.[1];
  if (wanted !== undefined) return `The agent used a value that did not come from ${spaced(wanted)}`;
  return PHRASES.find(([pattern]) => pattern.test(reason))?.[1] ?? reason;
}

function spaced(path: string): string {
  return path.replace(/[._]|(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();
}

/** Only comparisons joined by one kind of operator are reworded: anything else could be read wrongly. */
function ruleInWords(when: string): string {
  const [operator, word] = when.includes('||') ? ['||', ' or '] : ['&&', ' and '];
  const clauses = when.split(operator).map((clause) => comparisonInWords(clause.trim()));
  return clauses.includes(undefined) ? `A rule asks for review when ${when}` : clauses.join(word);
}

function comparisonInWords(clause: string): string | undefined {
  const [, path, operator = '', value] = COMPARISON.exec(clause) ?? [];
  return path && `the ${spaced(path)} ${OPERATORS[operator]} ${value}`;
}
