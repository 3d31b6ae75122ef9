import { useEffect, type ReactNode } from 'react';
import { ask, storeKey, useAction } from '../api.ts';
import { Field, Form, textOf } from '../ui/forms.tsx';
import { Failure } from '../ui/states.tsx';
import { navigate } from './router.tsx';

async function exchange(code: string): Promise<string> {
  try {
    return (await ask<{ key: string }>('/sign-ins', { body: { code }, key: null })).key;
  } finally {
    navigate(location.pathname + location.search, 'replaceState');
  }
}

async function check(key: string): Promise<string> {
  await ask('/me', { key });
  return key;
}

export function SignIn({ code, refusal }: { code: string | null; refusal?: Error }): ReactNode {
  const { mutate, error, isPending } = useAction(async (key: Promise<string>) => storeKey(await key));
  useEffect(() => {
    if (code !== null) mutate(exchange(code));
  }, [code, mutate]);
  return (
    <main className="sign-in">
      <div className="brand">Belay</div>
      <Form className="card padded stack" onSubmit={(form) => mutate(check(textOf(form, 'key')))}>
        <h1>Sign in</h1>
        <Field label="Key">
          <input name="key" type="password" required autoFocus autoComplete="current-password" />
        </Field>
        <Failure error={error ?? refusal} />
        <button className="primary" disabled={isPending}>
          {isPending ? 'Signing in…' : 'Sign in'}
        </button>
        <p className="muted">
          No key? Ask an administrator for one, or follow the link that <code>belay serve</code> prints.
        </p>
      </Form>
    </main>
  );
}
