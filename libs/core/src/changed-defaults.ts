// A release that changes a default compiles the same files to another hash. That must not pass for an edit, or the
// first start after an upgrade would publish a stale folder.
import type { Definition, Skill } from '@belay/contracts';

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
  const skills = [...(stored.skills ?? []), ...(stored.workflow ?? []).flatMap(({ skill }) => skill ?? [])];
  return agree(
    stored,
    skills.some(({ files }) => files === undefined) ? withSkillsInlined(today) : today,
    '',
  );
}

/** As 0.1.0 compiled it, which inlined every skill and read none of its other files. */
function withSkillsInlined(today: Definition): Definition {
  const reader = today.tools.find(({ connection }) => connection.kind === 'skill')?.name;
  const inlined = ({ name, description, instructions }: Skill): Skill => ({
    name,
    description,
    instructions,
  });
  return {
    ...today,
    skills: today.skills?.map(inlined),
    workflow: today.workflow?.map((stage) => ({
      ...stage,
      skill: stage.skill && inlined(stage.skill),
      tools: stage.tools?.filter((name) => name !== reader),
    })),
    grants: today.grants.filter(({ name }) => name !== reader),
    tools: today.tools.filter(({ name }) => name !== reader),
  };
}

function agree(was: unknown, is: unknown, path: string): boolean {
  if (was === is) return true;
  if (CHANGED_DEFAULTS.some((it) => it.was === was && it.is === is && it.path.test(path))) return true;
  if (typeof was !== 'object' || typeof is !== 'object' || was === null || is === null) return false;
  return Object.keys({ ...was, ...is }).every((key) =>
    agree(Reflect.get(was, key), Reflect.get(is, key), `${path}.${key}`),
  );
}
