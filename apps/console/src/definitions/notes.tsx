import type { KeptNote, NotePage } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { ask, SLOW, useApi, withQuery } from '../api.ts';
import { visible } from '../format.ts';
import { changed, Link, navigate, useUrl } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Dialog, Form, textOf } from '../ui/forms.tsx';
import { Badge, Pager, Table, When } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';

export function Notes({ definition }: { definition: string }): ReactNode {
  const { searchParams } = useUrl();
  const path = `/definitions/${definition}/notes`;
  const key = searchParams.get('key');
  const page = useApi<NotePage>(withQuery(path, { key, cursor: searchParams.get('cursor') }), SLOW);
  return (
    <>
      <Form
        className="row"
        onSubmit={(form) => navigate(changed({ key: textOf(form, 'key'), cursor: null }))}
      >
        <input
          name="key"
          type="search"
          aria-label="Memory key"
          placeholder="Memory key"
          defaultValue={key ?? ''}
        />
      </Form>
      <Loaded query={page}>
        {({ notes }) =>
          notes.length === 0 ? (
            <Empty title="No notes" />
          ) : (
            <Table columns={['Key', 'Note', 'Kept']}>
              {notes.map((note) => (
                <NoteRow key={note.id} note={note} path={path} />
              ))}
            </Table>
          )
        }
      </Loaded>
      <Pager next={page.data?.nextCursor ?? null} />
    </>
  );
}

function NoteRow({
  note: { id, key, text, at, runId, tainted },
  path,
}: {
  note: KeptNote;
  path: string;
}): ReactNode {
  const [deleting, setDeleting] = useState(false);
  const mayDelete = useCan()('admin');
  const remove = (): Promise<unknown> => ask(withQuery(`${path}/${id}`, { key }), { method: 'DELETE' });
  return (
    <tr>
      <td className="brief clipped">{key === null ? <span className="muted">Shared</span> : visible(key)}</td>
      <td className="wide prose">
        {tainted && (
          <>
            <Badge tone="warn">Tainted</Badge>{' '}
          </>
        )}
        {visible(text)}
      </td>
      <td>
        <Link to={`/runs/${runId}`}>
          <When at={at} />
        </Link>{' '}
        {mayDelete && (
          <button className="quiet" onClick={() => setDeleting(true)}>
            Delete
          </button>
        )}
        {deleting && (
          <Dialog
            title="Delete this note"
            action="Delete the note"
            act={remove}
            onClose={() => setDeleting(false)}
          >
            <p className="prose">{visible(text)}</p>
            <p className="muted">Later runs will not load it. It stays in the log.</p>
          </Dialog>
        )}
      </td>
    </tr>
  );
}
