import { callerInfo, hasScope, keyDetails, keyInfo, keyRequest, role, SCOPES } from '@belay/contracts';
import { identityOf } from '@belay/core';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { authorize } from '../auth/access.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';
import { issueKey, newKey } from './issue-key.ts';
import { refuseMisspeltGrant } from './misspelt-scopes.ts';

const CREATE = route({
  name: 'createKey',
  summary: 'Make a key',
  method: 'POST',
  path: '/api/keys',
  access: 'admin',
  global: true,
  body: keyRequest,
  statuses: { 201: 'The key, which is shown this once' },
  answer: newKey,
});

const LIST = route({
  name: 'listKeys',
  summary: 'List keys',
  method: 'GET',
  path: '/api/keys',
  access: 'admin',
  global: true,
  answer: z.object({ keys: z.array(keyInfo) }),
});

const READ = route({
  name: 'readKey',
  summary: 'Read a key, with the runs that revoking it would cancel',
  method: 'GET',
  path: '/api/keys/{keyId}',
  access: 'admin',
  global: true,
  answer: keyDetails,
});

const ROTATE = route({
  name: 'rotateKey',
  summary: 'Give a key a new secret in place of its old one; it keeps its id, runs and threads',
  method: 'POST',
  path: '/api/keys/{keyId}/rotate',
  access: 'admin',
  global: true,
  body: z.strictObject({}).optional(),
  statuses: { 200: 'The new secret, which is shown this once' },
  answer: newKey,
});

const REVOKE = route({
  name: 'revokeKey',
  summary: 'Revoke a key, and cancel its unfinished runs',
  method: 'DELETE',
  path: '/api/keys/{keyId}',
  access: 'admin',
  global: true,
  answer: keyDetails,
});

const ROLES = route({
  name: 'listRoles',
  summary: 'List the published roles',
  method: 'GET',
  path: '/api/roles',
  access: 'admin',
  global: true,
  answer: z.object({ roles: z.array(role) }),
});

const ME = route({
  name: 'readOwnKey',
  summary: 'Describe the calling key or person',
  method: 'GET',
  path: '/api/me',
  access: 'key',
  answer: callerInfo,
});

@Controller()
export class KeysController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(CREATE)
  async create({
    caller: { actor },
    body: { force, ...grant },
    reply,
  }: Call<typeof CREATE>): Answer<typeof CREATE> {
    if (!force) await refuseMisspeltGrant(this.ledger, grant);
    return issueKey(reply, (keyHash) => this.ledger.ask('create_key', { grant, keyHash, actor }));
  }

  @Serve(LIST)
  async list(): Answer<typeof LIST> {
    return { keys: await this.ledger.ask('list_keys', {}) };
  }

  @Serve(READ)
  read({ params: { keyId } }: Call<typeof READ>): Answer<typeof READ> {
    return this.ledger.ask('read_key', { keyId });
  }

  @Serve(ROTATE)
  rotate({ caller: { actor }, params: { keyId }, reply }: Call<typeof ROTATE>): Answer<typeof ROTATE> {
    return issueKey(reply, (keyHash) => this.ledger.ask('rotate_key', { keyId, keyHash, actor }));
  }

  @Serve(REVOKE)
  revoke({ caller: { actor }, params: { keyId } }: Call<typeof REVOKE>): Answer<typeof REVOKE> {
    return this.ledger.ask('revoke_key', { keyId, actor });
  }

  @Serve(ROLES)
  async roles(): Answer<typeof ROLES> {
    return { roles: await this.ledger.ask('list_roles', {}) };
  }

  @Serve(ME)
  async me({ caller }: Call<typeof ME>): Answer<typeof ME> {
    const { actor, permits, within } = caller;
    const { name, person, roles } = actor;
    const scopes = [...new Set(permits.flatMap((permit) => permit.scopes))];
    const confined = SCOPES.filter((scope) => hasScope(scopes, scope)).flatMap((access) => {
      const names = authorize(caller, { access }).within;
      return names ? [[access, names] as const] : [];
    });
    const definition = within?.length === 1 ? within[0] : undefined;
    return {
      name,
      keyId: identityOf(actor),
      person,
      scopes,
      definition,
      ...(roles && { roles, confined: Object.fromEntries(confined) }),
    };
  }
}
