import type { AttachmentRef, EventOf } from '@belay/contracts';
import { useEffect, useState, type ReactNode } from 'react';
import { download, send, useAction } from '../api.ts';
import { plural, visible } from '../format.ts';
import { Failure } from '../ui/states.tsx';

/** A blob's URL has this origin. The gateway gives none of these types to what could run as a script. */
const IMAGE = /^image\/(png|jpe?g|gif|webp)\b/i;

export function Attachments({
  event,
}: {
  event: Pick<EventOf<'user_intent'>, 'runId' | 'attachments'> | undefined;
}): ReactNode {
  return event?.attachments?.map((attachment, index) => (
    <Attachment
      key={`${attachment.hash}-${index}`}
      path={`/agent-runs/${event.runId}/attachments/${attachment.hash}`}
      attachment={attachment}
    />
  ));
}

function Attachment({ path, attachment }: { path: string; attachment: AttachmentRef }): ReactNode {
  const { name = 'attachment', mediaType, bytes } = attachment;
  const save = useAction(() => download(path, name));
  return (
    <figure className="attachment">
      {IMAGE.test(mediaType) && <Picture path={path} name={visible(name)} />}
      <figcaption className="row">
        <small>{visible(`${name} · ${mediaType} · ${plural(bytes, 'byte')}`)}</small>
        <button onClick={() => save.mutate()}>Save</button>
      </figcaption>
      <Failure error={save.error} />
    </figure>
  );
}

/** An `img` cannot send the key, so the bytes are fetched for it. */
function Picture({ path, name }: { path: string; name: string }): ReactNode {
  const [found, setFound] = useState<string | Error>();
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    async function load(): Promise<void> {
      const blob = await (await send(path, { signal })).blob();
      if (signal.aborted) return;
      const url = URL.createObjectURL(blob);
      signal.addEventListener('abort', () => URL.revokeObjectURL(url));
      setFound(url);
    }
    load().catch((error: Error) => signal.aborted || setFound(error));
    return (): void => leaving.abort();
  }, [path]);
  return found instanceof Error ? <Failure error={found} /> : found && <img src={found} alt={name} />;
}
