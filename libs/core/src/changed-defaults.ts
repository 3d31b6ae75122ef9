// A release that changes a default compiles the same files to another hash. That must not pass for an edit, or the
// first start after an upgrade would publish a stale folder.
import type { Definition } from '@belay/contracts';

interface ChangedDefault {
  /** Matches a field's path in a pinned definition, such as `.tools.0.input`. */
  readonly path: RegExp;
  /** Undefined where the field is absent. */
  readonly was: unknown;
  readonly is: unknown;
}

/** test/compat fails if a release's own folder compiles to something that these do not explain. */
const CHANGED_DEFAULTS: readonly ChangedDefault[] = [
  { path: /^\.(models|tools)\.\d+\.untilTimeout$/, was: undefined, is: true },
];

/** Whether `today` is what the files of `stored` compile to in this release. */
export function isRecompiled(stored: Definition, today: Definition): boolean {
  return agree(stored, today, '');
}

function agree(was: unknown, is: unknown, path: string): boolean {
  if (was === is) return true;
  if (CHANGED_DEFAULTS.some((it) => it.was === was && it.is === is && it.path.test(path))) return true;
  if (typeof was !== 'object' || typeof is !== 'object' || was === null || is === null) return false;
  return Object.keys({ ...was, ...is }).every((key) =>
    agree(Reflect.get(was, key), Reflect.get(is, key), `${path}.${key}`),
  );
}
