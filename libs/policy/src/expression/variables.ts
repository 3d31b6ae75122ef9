const VARIABLES = [
  'args',
  'input',
  'context',
  'lookup',
  'result',
  'output',
  'item',
  'run',
  'thread',
  'now',
] as const;

export type Variable = (typeof VARIABLES)[number];
/** A value that is dear to make may be given as a function, which is called only if an expression reads it. */
export type Scope = Partial<Record<Variable, unknown>>;

export const ALL_VARIABLES: readonly Variable[] = VARIABLES;

export function isVariable(name: string): name is Variable {
  return VARIABLES.some((variable) => variable === name);
}

export function valueIn(scope: Scope, variable: Variable): unknown {
  const given = scope[variable];
  return typeof given === 'function' ? given() : given;
}

/** The variables that an expression sees in each place of a definition. */
export const SCOPES = {
  bind: ['input', 'context', 'run', 'thread', 'now'],
  lookup: ['args', 'input', 'context', 'run', 'thread', 'now'],
  reconcileArgs: ['args', 'input', 'context', 'run', 'thread', 'now'],
  rule: ['args', 'input', 'context', 'lookup', 'run', 'thread', 'now'],
  spend: ['args', 'input', 'context', 'lookup', 'run', 'thread', 'now'],
  failedWhen: ['args', 'result'],
  reconcileHappened: ['args', 'result', 'input', 'context', 'run', 'thread', 'now'],
  ref: ['args', 'result'],
  select: ['args', 'result'],
  undo: ['args', 'result'],
  command: ['args'],
  header: ['args'],
  waitKey: ['args', 'input'],
  /** `memory.key` and `thread.key`. `run.calls` is empty. */
  key: ['input', 'run'],
  /** `run.calls` is empty, and `now` is when the run started. */
  instructions: ['input', 'context', 'run', 'now'],
  contextArgs: ['input', 'run', 'thread', 'now'],
  /** The conditions of routes and stages. */
  choice: ['input', 'context', 'run', 'thread', 'now'],
  /** A check's `when` and `args`. `output` is the final answer: parsed if there is an output schema, else its text. */
  check: ['input', 'context', 'output', 'run', 'thread', 'now'],
  expect: ['args', 'result', 'input', 'context', 'output', 'run', 'thread', 'now'],
  /** A trigger's `intent`, `input` and `id`, and `forEach.args`. `input` is the message on a subject, else empty. */
  trigger: ['input', 'now'],
  items: ['result', 'input', 'now'],
  /** `forEach.id` and `forEach.input`, and the `intent` of a trigger that has `forEach`. */
  item: ['item', 'input', 'now'],
} as const satisfies Record<string, readonly Variable[]>;

/** The CEL types of the fields that Belay itself supplies. Everything else is JSON of unknown shape. */
export const FIELDS = {
  run: { id: 'string', requester: 'string', calls: 'list<Call>' },
  thread: { calls: 'list<Call>', messages: 'list<string>', tainted: 'bool' },
  call: { tool: 'string', args: 'dyn', status: 'string', result: 'dyn' },
  now: {
    hour: 'int',
    minute: 'int',
    weekday: 'int',
    date: 'string',
    year: 'int',
    time: 'google.protobuf.Timestamp',
  },
} as const;
