import type { Definition, DefinitionVersion, ToolGrant, ToolSpec, ValueSource } from '@belay/contracts';
import { Fragment, type ReactNode } from 'react';
import { duration, plural, visible } from '../format.ts';
import { Badge, Facts, Prose, When } from '../ui/parts.tsx';
import { Empty } from '../ui/states.tsx';
import { authorityInEffect } from './authority.ts';

const AUTHORITIES = {
  auto: <Badge tone="good">Automatic</Badge>,
  confirm: <Badge tone="warn">Customer confirms</Badge>,
  review: <Badge tone="warn">Review</Badge>,
  forbidden: <Badge tone="bad">Forbidden</Badge>,
};
const AUTONOMY = {
  observe: 'Only reads',
  propose: 'Every write needs review',
  act: 'Acts within its policy',
};
const DRIVERS = {
  loop: 'A model, step by step',
  one_shot: 'One model call',
  mcp_external: 'An outside MCP client',
};
const EFFECTS = { read: 'Reads', idempotent: 'Writes, safe to repeat', write: 'Writes' };

export function Policy({
  shown: { definition, version, publishedAt },
}: {
  shown: DefinitionVersion;
}): ReactNode {
  const { grants, tools, loop, approvals, triggers = [], verify = [], workflow = [] } = definition;
  const facts = {
    Version: (
      <>
        {version}, of <When at={publishedAt} />
      </>
    ),
    'Driven by': DRIVERS[definition.driver],
    Autonomy: AUTONOMY[definition.autonomy],
    Policies: visible((definition.policies ?? []).map(({ name }) => name).join(', ')),
    Limits: `${plural(loop.maxSteps, 'step')}, ${plural(loop.maxToolCalls, 'call')}, ${duration(loop.timeoutMs)}`,
    Reviews: `Expire after ${duration(approvals.expiresInMs)}${approvals.separate ? '; not by the requester' : ''}`,
    Triggers: triggers
      .map((trigger) => (trigger.kind === 'schedule' ? trigger.schedule : trigger.subject))
      .join('\n'),
    Stages: visible(workflow.map(({ name }) => name).join(' → ')),
    Checks: visible(verify.map(({ name }) => `• ${name}`).join('\n')),
  };
  return (
    <div className="with-aside">
      {grants.length === 0 ? (
        <Empty title="No tools">This definition can only answer.</Empty>
      ) : (
        <ul className="card grants">
          {grants.map((grant) => (
            <Grant
              key={grant.name}
              grant={grant}
              autonomy={definition.autonomy}
              tool={tools.find(({ name }) => name === grant.name)}
            />
          ))}
        </ul>
      )}
      <aside className="stack">
        <section className="card padded">
          <Facts facts={facts} />
        </section>
        {definition.instructions && (
          <section className="card padded stack tight">
            <h2>Instructions</h2>
            <Prose text={definition.instructions} />
          </section>
        )}
      </aside>
    </div>
  );
}

/** Where a call goes, and what the model reads of its result. A URL may hold a secret, so none is shown. */
function Reach({ tool: { connection, select, untrusted, undo } }: { tool: ToolSpec }): ReactNode {
  const target = targetOf(connection);
  return (
    <>
      {target && (
        <p className="rule">
          {target.kind} <code>{visible(target.name)}</code>
        </p>
      )}
      {undo && (
        <p className="rule">
          Undone by <code>{visible(undo.tool)}</code>
        </p>
      )}
      {select && (
        <p className="rule">
          The model reads <code>{visible(select)}</code>
        </p>
      )}
      {untrusted && (
        <p className="rule">
          Outsiders write {untrusted === true ? 'its result' : <code>{visible(untrusted.join(', '))}</code>}
        </p>
      )}
    </>
  );
}

function targetOf(connection: ToolSpec['connection']): { kind: string; name: string } | undefined {
  if (connection.kind === 'nats')
    return { kind: connection.format === 'nest' ? 'Nest handler' : 'NATS request', name: connection.subject };
  if (connection.kind !== 'http' || !connection.operation) return undefined;
  return { kind: 'OpenAPI operation', name: `${connection.method} ${connection.operation.path}` };
}

function nameOf({ kind, name, path }: ValueSource): string {
  return [kind !== 'tool' && kind, name, path].filter(Boolean).join('.');
}

function From({ policy }: { policy: string | undefined }): ReactNode {
  return (
    policy !== undefined && (
      <>
        {' '}
        <Badge tone="plain">Policy {visible(policy)}</Badge>
      </>
    )
  );
}

interface GrantProps {
  readonly grant: ToolGrant;
  readonly tool: ToolSpec | undefined;
  readonly autonomy: Definition['autonomy'];
}

function Grant({ grant, tool, autonomy }: GrantProps): ReactNode {
  const { authorities, because } = authorityInEffect(autonomy, grant.authority, tool?.effect);
  return (
    <li className="stack tight">
      <div className="row">
        <h2>
          <code>{visible(grant.name)}</code>
        </h2>
        {authorities.map((it) => (
          <Fragment key={it}>{AUTHORITIES[it]}</Fragment>
        ))}
        <small className="last">{tool && EFFECTS[tool.effect]}</small>
      </div>
      {tool?.description && <p className="muted">{visible(tool.description)}</p>}
      {because && (
        <p className="rule">
          {because} The tool's own setting is <code>authority: {grant.authority}</code>.
        </p>
      )}
      {tool && <Reach tool={tool} />}
      {grant.rules.map(({ when, outcome, by, quorum, reason, policy }, index) => (
        <p key={index} className="rule">
          {AUTHORITIES[outcome]} {(by ?? quorum) && `(by ${quorum ?? 1} from ${visible(by ?? 'any role')}) `}
          {visible(reason)}
          <From policy={policy} />
          <br />
          <code>{visible(when)}</code>
        </p>
      ))}
      {grant.grounded?.map(({ arg, from, otherwise, policy }, index) => (
        <p key={index} className="rule">
          {AUTHORITIES[otherwise]} unless <code>{visible(arg)}</code> comes from{' '}
          <code>{visible(from.map(nameOf).join(' or '))}</code>
          <From policy={policy} />
        </p>
      ))}
      {grant.lookup.map(({ name, tool: reader, policy }) => (
        <p key={name} className="rule">
          Looks up <code>{visible(name)}</code> with <code>{visible(reader)}</code> when it is needed
          <From policy={policy} />
        </p>
      ))}
      {grant.spend.map(({ budget, amount, key, policy }, index) => (
        <p key={index} className="rule">
          Takes <code>{visible(amount)}</code> from the budget {budget}
          {key && (
            <>
              {' '}
              for each <code>{visible(key)}</code>
            </>
          )}
          <From policy={policy} />
        </p>
      ))}
      {Object.entries(grant.bind).map(([name, value]) => (
        <p key={name} className="rule">
          Belay sets <code>{visible(name)}</code> to <code>{visible(value)}</code>
          <From policy={grant.boundBy?.[name]} />
        </p>
      ))}
    </li>
  );
}
