// A command may name an argument as a URL does, with `{name}`. The pinned form has templates only.
import { isJsonObject, type JsonObject } from '@belay/contracts';

/** Templates and `${name}` are matched too, so that nothing inside them is taken for a placeholder. */
const BRACES = /\{\{.*?\}\}|\$\{[^}]*\}|\{([\w-]+)\}/gs;

/** The arguments of `input` that `text` has in single braces. */
export function placeholdersIn(text: string, input: JsonObject | undefined): string[] {
  const properties = isJsonObject(input?.properties) ? input.properties : {};
  return [...text.matchAll(BRACES)].flatMap(([, name]) =>
    name !== undefined && Object.hasOwn(properties, name) ? [name] : [],
  );
}

/** A script's braces are its own, and an argument must not rewrite it. */
export function mayBeScript(text: string): boolean {
  return /[\s();|&<>"'`]/.test(text.replace(BRACES, ''));
}

export function asTemplate(text: string, input: JsonObject | undefined): string {
  const names = mayBeScript(text) ? [] : placeholdersIn(text, input);
  return text.replace(BRACES, (whole, name: string) => (names.includes(name) ? templateFor(name) : whole));
}

export function templateFor(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) ? `{{ args.${name} }}` : `{{ args['${name}'] }}`;
}
