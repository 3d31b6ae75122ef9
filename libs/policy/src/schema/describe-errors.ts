import { shorten } from '@belay/contracts';
import type { ErrorObject } from 'ajv';

const ERRORS_READ = 200;
const PROBLEMS_SHOWN = 10;
const PROBLEM_LENGTH = 600;
const NAME_LENGTH = 80;

interface Problem {
  readonly error: ErrorObject;
  readonly text: string;
}

/** The name of the field at `keys`, such as `items[0].sku`, and its value. */
function locate(root: unknown, keys: readonly string[]): { name: string; value: unknown } {
  let name = '';
  let value = root;
  for (const key of keys) {
    const shown = shorten(key, NAME_LENGTH);
    if (Array.isArray(value)) name += `[${shown}]`;
    else if (/^[\p{L}\p{N}_$-]+$/u.test(key)) name += name === '' ? shown : `.${shown}`;
    else name += `[${JSON.stringify(shown)}]`;
    const isContainer = typeof value === 'object' && value !== null;
    value = isContainer ? Object.getOwnPropertyDescriptor(value, key)?.value : undefined;
  }
  return { name, value };
}

function kindOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

function complaint({ keyword, params, message }: ErrorObject, value: unknown): string {
  switch (keyword) {
    case 'required':
      return 'is required';
    case 'additionalProperties':
    case 'unevaluatedProperties':
    case 'false schema':
      return 'is not allowed';
    case 'propertyNames':
      return 'is not an allowed name';
    case 'type':
      return `must be ${[params.type].flat().join(' or ')}, not ${kindOf(value)}`;
    case 'enum':
      return `must be one of ${JSON.stringify(params.allowedValues)}`;
    case 'const':
      return `must be ${JSON.stringify(params.allowedValue)}`;
    case 'anyOf':
    case 'oneOf':
      return params.passingSchemas ? 'must fit only one of its forms' : 'fits none of its allowed forms';
    default:
      return (message ?? 'is not valid').replace('NOT', 'not');
  }
}

function describe(error: ErrorObject, root: unknown, rootName: string): string {
  const { instancePath, keyword, params } = error;
  const keys = instancePath
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  const field: unknown =
    keyword === 'required'
      ? params.missingProperty
      : (params.additionalProperty ?? params.unevaluatedProperty ?? params.propertyName);
  const { name, value } = locate(root, typeof field === 'string' ? [...keys, field] : keys);
  const subject = error.propertyName === undefined ? name || rootName : `each name in ${name || rootName}`;
  return `${subject} ${complaint(error, value)}`;
}

/** Whether `error`, which ajv listed just before `choice`, comes from one of that choice's branches. */
function isBranchOf(choice: ErrorObject, error: ErrorObject): boolean {
  const owner = ({ schemaPath }: ErrorObject): string => schemaPath.slice(0, schemaPath.lastIndexOf('/'));
  return `${error.instancePath}/`.startsWith(`${choice.instancePath}/`) && owner(error) !== owner(choice);
}

function distinct(problems: readonly Problem[]): string[] {
  return [...new Set(problems.map(({ text }) => shorten(text, PROBLEM_LENGTH)))];
}

/** Ajv's errors as one bounded line that names each field. */
export function describeErrors(errors: readonly ErrorObject[], root: unknown, rootName: string): string {
  const problems: Problem[] = [];
  // An `if` error only repeats the errors of its branch.
  for (const error of errors.slice(0, ERRORS_READ).filter(({ keyword }) => keyword !== 'if')) {
    let text = describe(error, root, rootName);
    if (error.keyword === 'anyOf' || error.keyword === 'oneOf') {
      // Listed on their own, the branches' errors would read as demands that must all be met.
      const branches = problems.splice(
        problems.findLastIndex((found) => !isBranchOf(error, found.error)) + 1,
      );
      if (branches.length > 0 && !error.params.passingSchemas) text += ` (${distinct(branches).join('; ')})`;
    }
    problems.push({ error, text });
  }
  const texts = distinct(problems);
  const more = texts.length > PROBLEMS_SHOWN || errors.length > ERRORS_READ ? '; and more' : '';
  return `${texts.slice(0, PROBLEMS_SHOWN).join('; ')}${more}`.replace(/[\r\n]+/g, ' ').toWellFormed();
}

/** The same for names that a schema does not list. */
export function describeUnlisted(paths: readonly (readonly string[])[], root: unknown): string {
  const names = paths
    .slice(0, PROBLEMS_SHOWN)
    .map((keys) => shorten(locate(root, keys).name, PROBLEM_LENGTH));
  const more = paths.length > PROBLEMS_SHOWN ? '; and more' : '';
  return `${names.map((name) => `${name} is not allowed`).join('; ')}${more}`.toWellFormed();
}
