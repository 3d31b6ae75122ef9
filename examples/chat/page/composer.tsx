import { useState, type ReactNode, type SyntheticEvent } from 'react';

interface Props {
  readonly busy: boolean;
  readonly onSend: (message: { text: string; files: FileList }) => void;
  readonly onStop: () => void;
}

export function Composer({ busy, onSend, onStop }: Props): ReactNode {
  const [text, setText] = useState('');
  const [photo, setPhoto] = useState<File>();
  const isEmpty = text.trim() === '' && photo === undefined;

  function send(event: SyntheticEvent): void {
    event.preventDefault();
    if (busy || isEmpty) return;
    const attached = new DataTransfer();
    if (photo) attached.items.add(photo);
    onSend({ text, files: attached.files });
    setText('');
    setPhoto(undefined);
  }

  return (
    <form onSubmit={send}>
      {photo && (
        <button type="button" className="chosen" title="Remove the photo" onClick={() => setPhoto(undefined)}>
          {photo.name} ×
        </button>
      )}
      <label className="attach" title="Attach a photo">
        <svg viewBox="0 0 24 24" aria-hidden>
          <path d="M4 5h16v14H4zM4 16l5-5 5 5 2-2 4 4M15.5 9h.01" />
        </svg>
        <input
          type="file"
          accept="image/png,image/jpeg,image/gif,image/webp"
          aria-label="Attach a photo"
          onChange={({ target }) => {
            setPhoto(target.files?.[0]);
            // So that the same photo can be chosen again.
            target.value = '';
          }}
        />
      </label>
      <input
        aria-label="Message"
        placeholder="Write a message"
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      {busy ? (
        <button key="stop" type="button" onClick={onStop}>
          Stop
        </button>
      ) : (
        <button className="primary" disabled={isEmpty}>
          Send
        </button>
      )}
    </form>
  );
}
