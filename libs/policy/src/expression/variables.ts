const VARIABLES = ['args', 'input', 'context', 'lookup', 'result', 'output', 'item', 'run', 'now'] as const;

export type Variable = (typeof VARIABLES)[number];
export type Scope = Partial<Record<Variable, unknown>>;

export const ALL_VARIABLES: readonly Variable[] = VARIABLES;

export function isVariable(name: string): name is Variable {
  return VARIABLES.some((variable) => variable === name);
}

/** The variables that an expression sees in each place of a definition. */
export const SCOPES = {
  bind: ['input', 'context', 'run', 'now'],
  lookup: ['args', 'input', 'context', 'run', 'now'],
  reconcileArgs: ['args', 'input', 'context', 'run', 'now'],
  rule: ['args', 'input', 'context', 'lookup', 'run', 'now'],
  spend: ['args', 'input', 'context', 'lookup', 'run', 'now'],
  failedWhen: ['args', 'result'],
  reconcileHappened: ['args', 'result', 'input', 'context', 'run', 'now'],
} as const satisfies Record<string, readonly Variable[]>;

/** The CEL types of the fields that Belay itself supplies. Everything else is JSON of unknown shape. */
export const FIELDS = {
  run: { id: 'string', requester: 'string', calls: 'list<Call>' },
  call: { tool: 'string', args: 'dyn', status: 'string', result: 'dyn' },
  now: { hour: 'int', minute: 'int', weekday: 'int' },
} as const;
