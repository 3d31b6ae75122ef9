// The SDK's declarations as a release had them, and a program that compiles only if today's can stand in for them.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BELAY } from '../support/belay.ts';

export const BUILT_TYPES = join(dirname(BELAY), 'types');
const ENTRIES = ['index', 'chat', 'nats', 'nest', 'testing'].map((name) => `${name}.d.ts`);

const fileOf = (from, specifier) => join(dirname(from), specifier).replace(/\.js$/, '.d.ts');

/** Copies what the entries reach. Private and protected members are left out, since they make a class unlike any other. */
export function copyDeclarations(folder) {
  const files = new Set(ENTRIES);
  for (const file of files) {
    const text = readFileSync(join(BUILT_TYPES, 'sdk/src', file), 'utf8');
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), text.replace(/^ *(#private;|protected .*;|\/\*\*[^]*?\*\/)\n/gm, ''));
    for (const [, specifier] of text.matchAll(/from '(\..*)'/g)) {
      if (!fileOf(file, specifier).startsWith('..')) files.add(fileOf(file, specifier));
    }
  }
}

function exportsOf(folder, file) {
  const text = readFileSync(join(folder, file), 'utf8');
  const declared = [
    ...text.matchAll(/^export (?:declare )?(class|function|const|interface|type) (\w+)(<.*?>)?/gm),
  ];
  return [
    ...declared.map(([, kind, name, parameters = '']) => ({
      kind,
      name,
      anys: parameters.replace(/[^<>,]+/g, 'any'),
    })),
    ...[...text.matchAll(/^export (type )?\{(.*)\}/gm)].flatMap(([line, isType, names]) =>
      (names.match(/\w+/g) ?? []).map((name) => ({
        name,
        kind: isType || line.includes('{ z }') ? 'name' : 'class',
      })),
    ),
    ...[...text.matchAll(/^export (?:type )?\* from '(.*)'/gm)].flatMap(([, from]) =>
      exportsOf(folder, fileOf(file, from)),
    ),
  ];
}

function claimsAbout({ kind, name, anys }, entry) {
  const [before, now] = [`before${entry}.${name}`, `now${entry}.${name}`];
  if (kind === 'name') return [];
  if (kind === 'interface' || kind === 'type')
    return [`holds<keyof ${now}${anys}>(some<keyof ${before}${anys}>());`];
  if (kind !== 'class') return [`holds<typeof ${before}>(${now});`];
  return [
    `holds<Strict<${before}>>(some<${now}>());`,
    `holds<Strict<Omit<typeof ${before}, 'prototype'>>>(${now});`,
    `new ${now}(...some<ConstructorParameters<typeof ${before}>>());`,
  ];
}

/** For a folder that holds the released declarations in `before/src`, and those to check in `<candidate>/src`. */
export function standInProgram(folder, candidate) {
  const released = ENTRIES.filter((file) => existsSync(join(folder, 'before/src', file)));
  const lines = released.flatMap((file, entry) => {
    const exported = exportsOf(join(folder, 'before/src'), file);
    const path = `src/${file.replace('.d.ts', '.js')}`;
    return [
      `import * as before${entry} from './before/${path}';`,
      `import * as now${entry} from './${candidate}/${path}';`,
      ...exported.map(
        ({ name }) => `import type { ${name} as ${name}${entry} } from './${candidate}/${path}';`,
      ),
      ...exported.flatMap((it) => claimsAbout(it, entry)),
    ];
  });
  return [
    'declare function some<T>(): T;',
    'declare function holds<T>(value: T): void;',
    // TypeScript lets a method's parameters narrow, but not a function's.
    'type Strict<T> = { [K in keyof T]: T[K] extends (...args: infer A) => infer R ? (...args: A) => R : T[K] };',
    ...lines,
  ].join('\n');
}
