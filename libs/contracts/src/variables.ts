import { UserError } from './errors.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

const VARIABLE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

export class MissingVariableError extends UserError {
  override readonly name: string = 'MissingVariableError';
  readonly variable: string;

  constructor(variable: string) {
    super(`The environment variable ${variable} is not set.`);
    this.variable = variable;
  }
}

/** The `${VAR}` and `${VAR:-default}` references in a connection setting. */
export function variablesIn(text: string): { name: string; fallback: string | undefined }[] {
  return [...text.matchAll(VARIABLE)].map(([, name = '', fallback]) => ({ name, fallback }));
}

/** Fills in references as a shell does: a default stands in for a variable that is unset or empty. */
export function resolveVariables(text: string, environment: Environment): string {
  return text.replace(VARIABLE, (_reference, name: string, fallback: string | undefined) => {
    const value = environment[name];
    if (fallback !== undefined) return value || fallback;
    if (value === undefined) throw new MissingVariableError(name);
    return value;
  });
}
