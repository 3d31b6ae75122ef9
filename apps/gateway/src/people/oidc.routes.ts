// The console makes each step as a request of its own, so that it can show any refusal in its form.
import { z } from 'zod';
import { route } from '../http/route.ts';

/** The console's page to which the issuer sends the browser back. */
export const CALLBACK_PATH = '/auth/callback';

const FOR_CONSOLE = {
  access: 'public',
  unlisted: true,
  path: '/api/sign-ins/oidc',
  bodyBytes: 16 * 1024,
} as const;

export const OFFER = route({
  ...FOR_CONSOLE,
  name: 'readSignIn',
  summary: 'Say whether people can sign in, and where',
  method: 'GET',
  answer: z.object({ issuer: z.string().optional(), publicUrl: z.string().optional() }),
});

export const BEGIN = route({
  ...FOR_CONSOLE,
  name: 'beginSignIn',
  summary: "Give the issuer's address at which to sign in",
  method: 'POST',
  body: z.strictObject({
    // Browsers read `//host` and `/\host` as another site.
    returnTo: z
      .string()
      .max(1500)
      .regex(/^\/(?![/\\])[\x21-\x7e]*$/, 'expected a path in the console'),
    anew: z.boolean().default(false),
  }),
  answer: z.object({ url: z.string() }),
});

export const FINISH = route({
  ...FOR_CONSOLE,
  name: 'finishSignIn',
  summary: "Exchange the issuer's answer for a cookie",
  method: 'POST',
  path: '/api/sign-ins/oidc/callback',
  body: z.strictObject({ query: z.string() }),
  answer: z.object({ returnTo: z.string() }),
});

export const SIGN_OUT = route({
  ...FOR_CONSOLE,
  name: 'signOut',
  summary: 'End the sign-in that the cookie stands for',
  method: 'DELETE',
  answer: z.object({}),
});
