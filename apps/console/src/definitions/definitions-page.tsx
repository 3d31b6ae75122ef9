import type { DefinitionInfo, DefinitionVersion } from '@belay/contracts';
import { useEffect, useState, type ReactNode } from 'react';
import { LIVE, useApi, withQuery } from '../api.ts';
import { visible } from '../format.ts';
import { StartRun } from '../runs/start-run.tsx';
import { changed, Link, useUrl } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Filter, type Option } from '../ui/forms.tsx';
import { Code, Heading, Table, Tabs, When } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Comparison } from './comparison.tsx';
import { HaltButton } from './halts.tsx';
import { Notes } from './notes.tsx';
import { Policy } from './policy.tsx';
import { RollBackButton, RolloutView } from './rollout.tsx';
import { useDefinitions } from './use-definitions.ts';

export function DefinitionsPage({ id }: { id: string | undefined }): ReactNode {
  const list = useDefinitions(LIVE);
  if (id !== undefined)
    return <OneDefinition name={id} info={list.data?.definitions.find(({ name }) => name === id)} />;
  return (
    <>
      <Heading title="Definitions" about="What each agent may do.">
        <HaltButton />
      </Heading>
      <Loaded query={list}>
        {({ definitions }) =>
          definitions.length === 0 ? (
            <Empty title="Nothing is published">
              Publish a folder with <code>belay publish</code>.
            </Empty>
          ) : (
            <Table narrow={2} columns={['Name', 'Version', 'Description', 'Published']}>
              {definitions.map(({ name, version, description = '', publishedAt, candidate }) => (
                <tr key={name}>
                  <td>
                    <Link to={`/definitions/${name}`}>{name}</Link>
                  </td>
                  <td>
                    v{version}
                    {candidate && `, and v${candidate.version} at ${candidate.traffic}%`}
                  </td>
                  <td className="wide clipped muted">{visible(description)}</td>
                  <td className="muted">
                    <When at={publishedAt} />
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
    </>
  );
}

function OneDefinition({ name, info }: { name: string; info: DefinitionInfo | undefined }): ReactNode {
  const query = useApi<DefinitionVersion>(
    withQuery(`/definitions/${name}`, { version: useUrl().searchParams.get('version') }),
  );
  const { data, refetch } = query;
  const isLive = !useUrl().searchParams.has('version');
  const isBehind = isLive && data !== undefined && info !== undefined && data.version !== info.version;
  // Only the list is polled, since a definition may hold megabytes of skills.
  useEffect(() => {
    if (!isBehind) return;
    void refetch();
    const retry = setInterval(() => void refetch({ cancelRefetch: false }), LIVE);
    return () => clearInterval(retry);
  }, [isBehind, refetch]);
  return (
    <Loaded query={query}>
      {(shown) => {
        const { definition } = shown;
        const newest = Math.max(info?.candidate?.version ?? info?.version ?? 0, shown.version);
        const versions = Array.from({ length: newest }, (_, index): Option => [
          String(newest - index),
          `Version ${newest - index}`,
        ]);
        return (
          <>
            <Heading title={name} about={visible(definition.description ?? '')}>
              <Filter
                name="version"
                label="Version"
                options={[['', info ? `Live version (${info.version})` : 'Live version'], ...versions]}
              />
              <Link className="button" to={`/runs?definition=${name}`}>
                Its runs
              </Link>
              {info && definition.driver !== 'mcp_external' && <StartButton name={name} />}
              {info && !info.candidate && info.version > 1 && (
                <RollBackButton name={name} version={info.version} />
              )}
              <HaltButton definition={name} tools={definition.grants.map((grant) => grant.name)} />
            </Heading>
            {info && !isLive && shown.version !== info.version && (
              <div role="status" className="notice plain row between">
                <span>
                  This is version {shown.version}. Version {info.version} is live.
                </span>
                <Link className="button" to={changed({ version: null })}>
                  Show the live version
                </Link>
              </div>
            )}
            <RolloutView name={name} live={info?.version} />
            <Tabs
              tabs={{
                policy: <Policy shown={shown} />,
                compare: <Comparison shown={shown} versions={versions} />,
                source: <Code value={definition} />,
                ...(definition.memory && { notes: <Notes definition={name} /> }),
              }}
            />
          </>
        );
      }}
    </Loaded>
  );
}

function StartButton({ name }: { name: string }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  if (!useCan()('runs:write')) return null;
  return (
    <>
      <button className="primary" onClick={() => setOpen(true)}>
        Start a run
      </button>
      {isOpen && <StartRun definition={name} onClose={() => setOpen(false)} />}
    </>
  );
}
