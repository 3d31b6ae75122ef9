import type { RunReceipt } from '@belay/contracts';
import type { ReactNode } from 'react';
import { useApi } from '../api.ts';
import { count, usd, visible } from '../format.ts';
import { Link } from '../shell/router.tsx';
import { Facts, Heading, Status, Table, When } from '../ui/parts.tsx';
import { Loaded } from '../ui/states.tsx';

export function ReceiptPage({ runId }: { runId: string }): ReactNode {
  const query = useApi<RunReceipt>(`/agent-runs/${runId}/receipt`);
  return <Loaded query={query}>{(receipt) => <Receipt receipt={receipt} />}</Loaded>;
}

function Receipt({ receipt }: { receipt: RunReceipt }): ReactNode {
  const { definition, version, calls } = receipt;
  const about = (
    <span className="row">
      <Status status={receipt.status} />
      <code>{receipt.runId}</code>
    </span>
  );
  const facts = {
    Definition: (
      <Link to={`/definitions/${definition}?version=${version}`}>
        {definition} v{version}
      </Link>
    ),
    Started: <When at={receipt.startedAt} />,
    Ended: <When at={receipt.endedAt} />,
    Erased: <When at={receipt.at} />,
    Erasure: <code>{receipt.erasureId}</code>,
    Tokens: count(receipt.tokens),
    Cost: usd(receipt.usd),
  };
  return (
    <>
      <Heading title="An erased run" about={about} />
      <div className="with-aside">
        <div className="stack">
          <p role="status" className="notice other">
            Its messages, arguments and results are deleted for good. This receipt is all that is left.
          </p>
          {calls.length > 0 && <Calls calls={calls} />}
        </div>
        <aside className="card padded">
          <Facts facts={facts} />
        </aside>
      </div>
    </>
  );
}

function Calls({ calls }: Pick<RunReceipt, 'calls'>): ReactNode {
  return (
    <Table columns={['Tool', 'Verdict', 'Result', 'Approved by', 'Amounts']}>
      {calls.map(({ tool, verdict, ok, approvers = [], amounts = [] }, index) => (
        <tr key={index}>
          <td>
            <code>{visible(tool)}</code>
          </td>
          <td>{verdict}</td>
          <td>{ok === undefined ? '' : ok ? 'ok' : 'error'}</td>
          <td>{visible(approvers.join(', '))}</td>
          <td>{amounts.map(({ budget, amount }) => `${amount} of ${budget}`).join(', ')}</td>
        </tr>
      ))}
    </Table>
  );
}
