import type { Definition, DefinitionVersion } from '@belay/contracts';
import { structuredPatch } from 'diff';
import { useMemo, type ReactNode } from 'react';
import { useApi, withQuery } from '../api.ts';
import { useUrl } from '../shell/router.tsx';
import { Filter, type Option } from '../ui/forms.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { sectionsOf } from './sections.ts';

const TONES: Readonly<Record<string, string>> = { '+': 'good', '-': 'bad' };
/** The search for the fewest changes takes the square of their number. */
const MOST_CHANGED_LINES = 2000;

export function Comparison({ shown, versions }: { shown: DefinitionVersion; versions: Option[] }): ReactNode {
  const version = useUrl().searchParams.get('against') ?? String(Math.max(1, shown.version - 1));
  const other = useApi<DefinitionVersion>(withQuery(`/definitions/${shown.definition.name}`, { version }));
  if (versions.length === 1)
    return <Empty title="There is only one version">Publishing a change makes the next.</Empty>;
  return (
    <>
      <div className="row">
        What version {shown.version} changes from
        <Filter
          name="against"
          label="Version to compare with"
          options={[['', shown.version > 1 ? 'The version before' : 'Choose a version'], ...versions]}
        />
      </div>
      {version === String(shown.version) ? (
        <Empty title={`Choose another version to compare with version ${version}`} />
      ) : (
        <Loaded query={other}>
          {({ definition }) => <Changes before={definition} after={shown.definition} />}
        </Loaded>
      )}
    </>
  );
}

function Changes({ before, after }: { before: Definition; after: Definition }): ReactNode {
  const changes = useMemo(() => {
    const [old, now] = [sectionsOf(before), sectionsOf(after)];
    return [...new Set([...now.keys(), ...old.keys()])]
      .map((title) => ({ title, hunks: hunksOf(old.get(title), now.get(title)) }))
      .filter(({ hunks }) => hunks.length > 0);
  }, [before, after]);
  if (changes.length === 0)
    return (
      <Empty title="No visible differences">
        The versions are the same, or differ only in a secret that is hidden from you.
      </Empty>
    );
  return changes.map(({ title, hunks }) => (
    <section key={title} aria-label={title} className="stack tight">
      <h2>{title}</h2>
      {hunks.map((lines, hunk) => (
        <pre key={hunk} className="diff">
          {lines.map((line, index) => (
            <span key={index} className={TONES[line.charAt(0)]}>
              {line}
            </span>
          ))}
        </pre>
      ))}
    </section>
  ));
}

/** Each run of changed lines, with the lines around it. A text that has changed too much is shown as replaced. */
function hunksOf(before: string | undefined, after: string | undefined): string[][] {
  const whole = (text: string | undefined): string => (text === undefined ? '' : `${text}\n`);
  const marked = (sign: string, text: string | undefined): string[] =>
    text?.split('\n').map((line) => sign + line) ?? [];
  const options = { context: 6, maxEditLength: MOST_CHANGED_LINES };
  const patch = structuredPatch('', '', whole(before), whole(after), '', '', options);
  return patch?.hunks.map(({ lines }) => lines) ?? [[...marked('-', before), ...marked('+', after)]];
}
