// The file that `belay types` writes.
import type { Definition, JsonObject } from '@belay/contracts';
import { block, docComment, propertyName, SchemaTypes } from './schema-types.ts';

export const DECLARATIONS_HEADER = '// Written by `belay types`. Change the definitions and run it again.';

type Agent = Pick<Definition, 'name' | 'description' | 'input' | 'output'>;

function pascalCase(words: string): string {
  const joined = words.replaceAll(/(?:^|[^a-z\d]+)([a-z\d]?)/gi, (_, first: string) => first.toUpperCase());
  return /^\d/.test(joined) ? `_${joined}` : joined;
}

/** The exported types, by name. */
class Aliases {
  readonly #types = new Map<string, string>();

  /** Declares a schema and each part that it refers to. Gives the name of the whole. */
  declare(title: string, root: JsonObject): string {
    const names = new Map<string, string>();
    const types: SchemaTypes = new SchemaTypes(root, (pointer, target) => {
      const known = names.get(pointer);
      if (known !== undefined) return known;
      // Named before it is read, since it may refer to itself.
      const name = this.#reserve(pascalCase(`${title} ${pointer.split('/').at(-1)}`));
      names.set(pointer, name);
      this.#types.set(name, types.of(target));
      return name;
    });
    return types.of({ $ref: '#' });
  }

  lines(): string[] {
    return [...this.#types].map(([name, type]) => `export type ${name} = ${type};`);
  }

  #reserve(wanted: string): string {
    let name = wanted;
    for (let suffix = 2; this.#types.has(name); suffix += 1) name = `${wanted}${suffix}`;
    this.#types.set(name, '');
    return name;
  }
}

export function declarationsOf(agents: readonly Agent[]): string {
  const aliases = new Aliases();
  const entries = agents.map(
    ({ name, description, input = { type: 'object' }, output = { type: 'null' } }) => {
      const [given, answer] = [
        aliases.declare(`${name} input`, input),
        aliases.declare(`${name} output`, output),
      ];
      return `${docComment(description)}${propertyName(name)}: { input: ${given}; output: ${answer} };`;
    },
  );
  const parts = [
    `${DECLARATIONS_HEADER}\nimport type { Json } from 'belay-harness';`,
    ...aliases.lines(),
    `declare module 'belay-harness' ${block([`interface Agents ${block(entries)}`])}`,
  ];
  return `${parts.join('\n\n')}\n`;
}
