import type { Bundle } from '@belay/contracts';
import { createFetch } from '@belay/outbound';
import { systemClock } from '@belay/service';
import { DEFAULT_PORT, type Settings } from '../runtime/settings.ts';
import { attempt } from './attempt.ts';
import { ok, skipped, warning, type Checked, type Finding, type Setup } from './finding.ts';

const ADVICE = 'BELAY_OIDC_ISSUER must be exactly the `issuer` in its /.well-known/openid-configuration.';

/** Reads the issuer's metadata. The client's secret and address are tried only by a real sign-in. */
export function checkSignIn(setup: Setup, bundle: Bundle | undefined): Promise<Checked<never>> {
  return attempt(setup, { subject: 'The issuer', advice: ADVICE }, async (signal) => {
    const { settings, services, environment } = setup;
    const { oidc, publicUrl, host, port = DEFAULT_PORT } = settings;
    if (!services.includes('gateway')) return { findings: [skipped('Only a gateway signs people in.')] };
    if (oidc === undefined)
      return { findings: [skipped('BELAY_OIDC_ISSUER is not set, so only keys are taken.')] };
    const { CALLBACK_PATH, loadIssuer } = await import('@belay/gateway');
    const { Issuer } = await loadIssuer();
    const send = createFetch(environment);
    const fetch: typeof send = (url, init) => send(url, { ...init, signal });
    const { issuer } = await new Issuer({ ...oidc, fetch }, systemClock).discover();
    const callback = (publicUrl ?? `http://${host}:${port}`) + CALLBACK_PATH;
    const found = ok(`${issuer} answers.${oidc.client ? ` It must allow the redirect URI ${callback}` : ''}`);
    return { findings: [found, ...doubtsAbout(settings, bundle)] };
  });
}

function doubtsAbout(
  { oidc, publicUrl, natsUrl, adminKey }: Settings,
  bundle: Bundle | undefined,
): Finding[] {
  const doubts: Finding[] = [];
  if (bundle && !bundle.roles)
    doubts.push(
      warning(
        'belay.yaml has no roles, so nobody who signs in has access.',
        "Add `roles`, named as the issuer's groups are.",
      ),
    );
  if (oidc?.client && natsUrl && adminKey === undefined)
    doubts.push(
      warning(
        "Each gateway makes its own admin key, and so refuses the others' sign-ins.",
        'Give them all one BELAY_ADMIN_KEY.',
      ),
    );
  if (oidc?.client && publicUrl?.startsWith('http:'))
    doubts.push(
      warning(
        `Cookies travel to ${publicUrl} unencrypted.`,
        'Put TLS in front of the gateway, and use https in BELAY_PUBLIC_URL.',
      ),
    );
  return doubts;
}
