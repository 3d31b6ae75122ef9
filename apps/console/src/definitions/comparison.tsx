import type { DefinitionVersion } from '@belay/contracts';
import { structuredPatch } from 'diff';
import type { ReactNode } from 'react';
import { useApi, withQuery } from '../api.ts';
import { asJson } from '../format.ts';
import { useUrl } from '../shell/router.tsx';
import { Filter, type Option } from '../ui/forms.tsx';
import { Empty, Loaded } from '../ui/states.tsx';

const TONES: Readonly<Record<string, string>> = { '+': 'good', '-': 'bad' };

export function Comparison({ shown, versions }: { shown: DefinitionVersion; versions: Option[] }): ReactNode {
  const version = useUrl().searchParams.get('against') ?? Math.max(1, shown.version - 1);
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
          options={[['', 'The version before'], ...versions]}
        />
      </div>
      <Loaded query={other}>{(before) => <Changes before={before} after={shown} />}</Loaded>
    </>
  );
}

function Changes({ before, after }: { before: DefinitionVersion; after: DefinitionVersion }): ReactNode {
  const { hunks } = structuredPatch(
    '',
    '',
    `${asJson(before.definition)}\n`,
    `${asJson(after.definition)}\n`,
    '',
    '',
    { context: 6 },
  );
  if (hunks.length === 0) return <Empty title="No visible differences" />;
  return hunks.map(({ newStart, lines }) => (
    <pre key={newStart} className="diff">
      {lines.map((line, index) => (
        <span key={index} className={TONES[line.charAt(0)]}>
          {line}
        </span>
      ))}
    </pre>
  ));
}
