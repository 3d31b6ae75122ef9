import type { FolderProblem, RefusedEdit } from '@belay/contracts';
import type { ReactNode } from 'react';
import { LIVE, useApi } from '../api.ts';
import { plural, visible } from '../format.ts';
import { useCan } from '../shell/session.ts';

const MOST_PROBLEMS = 3;
const LIST = new Intl.ListFormat('en');

export function RefusedEditNotice(): ReactNode {
  const mayRead = useCan()('introspection:read', 'everywhere');
  const edit = useApi<{ refusedEdit: RefusedEdit | null }>(mayRead && '/refused-edit', LIVE).data
    ?.refusedEdit;
  if (!edit) return null;
  const { problems, definitions } = edit;
  const more = problems.length - MOST_PROBLEMS;
  const serving = definitions.map(({ name, version }) => `version ${version} of ${name}`);
  return (
    <div role="status" aria-label="Refused edit" className="notice bad stack tight">
      <strong>An edit to the definitions folder was refused</strong>
      <ul>
        {problems.slice(0, MOST_PROBLEMS).map((problem, index) => (
          <Problem key={index} {...problem} />
        ))}
      </ul>
      {more > 0 && (
        <p>
          <code>belay check</code> lists {plural(more, 'more error')}.
        </p>
      )}
      <p>
        {serving.length > 0 ? `Still serving: ${LIST.format(serving)}.` : 'No published agent is affected.'}
      </p>
    </div>
  );
}

function Problem({ file, line, message }: FolderProblem): ReactNode {
  return (
    <li>
      {file === '.' ? (
        'The folder'
      ) : (
        <>
          <code>{visible(file)}</code>, line {line}
        </>
      )}
      {message === undefined ? ' has an error.' : `: ${visible(message)}`}
    </li>
  );
}
