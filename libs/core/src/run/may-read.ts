// What a policy may read, told from its text: the core parses no expression.
import type { ToolGrant } from '@belay/contracts';

export function expressionsOf({ bind, lookup, rules, spend }: ToolGrant): string[] {
  return [
    ...Object.values(bind),
    ...lookup.map(({ args }) => JSON.stringify(args).replace(/\\[nrt]/g, ' ')),
    ...rules.map(({ when }) => when),
    ...spend.flatMap(({ amount, key = '' }) => [amount, key]),
  ];
}

/** Errs toward yes: any use of `variable` but to select another field counts. */
export function mayRead(expressions: readonly string[], variable: string, field: string): boolean {
  const uses = new RegExp(String.raw`(?<![\w)\]]\.)\b${variable}\b(?:\.(\w+)\b(?!\s*\())?`, 'g');
  return [...expressions.join('\n').matchAll(uses)].some(([, selected = field]) => selected === field);
}
