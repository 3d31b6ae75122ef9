import { useEffect, useRef, type ReactNode } from 'react';
import { useAction } from '../api.ts';
import { visible } from '../format.ts';
import { changed, navigate, useUrl } from '../shell/router.tsx';
import { Failure } from './states.tsx';

export function textOf(form: FormData, name: string): string {
  const value = form.get(name);
  return typeof value === 'string' ? value.trim() : '';
}

interface FormProps {
  readonly className?: string;
  readonly onSubmit: (form: FormData) => void;
  readonly children: ReactNode;
}

export function Form({ onSubmit, ...rest }: FormProps): ReactNode {
  return (
    <form
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(new FormData(event.currentTarget));
      }}
    />
  );
}

export function Field({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

export type Option = readonly [value: string, label: string];

export function Options({ of }: { of: readonly Option[] }): ReactNode {
  return of.map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

/** A choice that is kept in the URL's parameter `name`. */
export function Filter({
  name,
  label,
  options,
}: {
  name: string;
  label: string;
  options: readonly Option[];
}): ReactNode {
  return (
    <select
      aria-label={label}
      value={useUrl().searchParams.get(name) ?? ''}
      onChange={({ target }) => navigate(changed({ [name]: target.value, cursor: null }))}
    >
      <Options of={options} />
    </select>
  );
}

interface DialogProps {
  readonly title: string;
  /** The label of the button that submits. */
  readonly action: string;
  readonly act: (form: FormData) => Promise<unknown>;
  /** Why it cannot be submitted now. */
  readonly blocked?: string | undefined;
  readonly onClose: () => void;
  readonly children: ReactNode;
}

/** A form that closes once `act` succeeds, and otherwise keeps what was typed and says why. */
export function Dialog({ title, action, act, blocked, onClose, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const close = (): void => dialog.current?.close();
  const { mutate, error, isPending } = useAction(act);
  // The second click of a double click can come before the button is drawn as disabled, or as the dialog closes.
  const isSent = useRef(false);
  const submit = (form: FormData): void => {
    if (isSent.current) return;
    isSent.current = true;
    mutate(form, { onSuccess: close, onError: () => (isSent.current = false) });
  };
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <Form className="stack" onSubmit={submit}>
        <h2>{title}</h2>
        {children}
        <footer className="stack tight">
          {blocked ? (
            <p role="alert" className="notice warn">
              {visible(blocked)}
            </p>
          ) : (
            <Failure error={error} />
          )}
          <div className="row end choices">
            <button type="button" onClick={close}>
              Close
            </button>
            <button className="primary" disabled={isPending || blocked !== undefined}>
              {action}
            </button>
          </div>
        </footer>
      </Form>
    </dialog>
  );
}
