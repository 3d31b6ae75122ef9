import { useEffect, useEffectEvent, type ReactNode } from 'react';
import { storeKey, useAction, useApi } from '../api.ts';
import { Field, Form, textOf } from '../ui/forms.tsx';
import { Failure } from '../ui/states.tsx';
import { navigate } from './router.tsx';
import { arrive, checkKey, goToIssuer, OIDC_PATH, placeAfter, type Arrival } from './sign-in-steps.ts';

interface Props {
  readonly arrival: Arrival | undefined;
  readonly refusal: Error | undefined;
  readonly onRefusal: (reason: Error) => void;
  readonly onSignedIn: () => void;
}

export function SignIn({ arrival, refusal, onRefusal, onSignedIn }: Props): ReactNode {
  const offer = useApi<{ issuer?: string; publicUrl?: string }>(OIDC_PATH).data;
  const { mutate, isPending } = useAction((step: () => Promise<void>) => step());
  const attempt = (step: () => Promise<void>, onFailure?: () => void): void =>
    mutate(step, {
      onError(error) {
        onRefusal(error);
        onFailure?.();
      },
    });
  const enter = (key: string | null): void => {
    storeKey(key);
    onSignedIn();
  };
  const finishArrival = useEffectEvent(() => {
    if (arrival === undefined) return;
    const step = async (): Promise<void> => {
      const { key, place } = await arrive(arrival);
      enter(key);
      navigate(place, 'replaceState');
    };
    attempt(step, () => navigate(placeAfter(arrival), 'replaceState'));
  });
  const hasArrived = arrival !== undefined;
  useEffect(() => {
    if (hasArrived) finishArrival();
  }, [hasArrived]);
  const enterWith = (key: string): void => attempt(() => checkKey(key).then(() => enter(key)));
  return (
    <main className="sign-in">
      <div className="brand">Belay</div>
      <Form className="card padded stack" onSubmit={(form) => enterWith(textOf(form, 'key'))}>
        <h1>Sign in</h1>
        <Failure error={isPending ? undefined : refusal} />
        {offer?.issuer && (
          <>
            <button
              type="button"
              className="primary"
              disabled={isPending}
              onClick={() => attempt(() => goToIssuer(offer.publicUrl))}
            >
              Sign in with your work account
            </button>
            <p className="muted">Or use a key.</p>
          </>
        )}
        <Field label="Key">
          <input name="key" type="password" required autoFocus autoComplete="current-password" />
        </Field>
        <button className={offer?.issuer ? undefined : 'primary'} disabled={isPending}>
          {isPending ? 'Signing in…' : 'Sign in'}
        </button>
        {!offer?.issuer && (
          <p className="muted">
            No key? Ask an administrator for one, or follow the link that <code>belay serve</code> prints.
          </p>
        )}
      </Form>
    </main>
  );
}
