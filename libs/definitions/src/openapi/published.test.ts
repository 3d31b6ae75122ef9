// Documents that APIs' own makers publish.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { describeWithSharedData } from '../../../../test/support/shared-data.ts';
import { loadApi } from '../testing/api.ts';

const LONG = '1790000000000000123';

describeWithSharedData('published OpenAPI documents', 'openapi', (folder) => {
  /** Each operation is offered, or is named as one that uploads a file. */
  async function open(file, operations, uploads = []) {
    const api = await loadApi({ [file]: readFileSync(join(folder, file)) });
    expect(api.problems.filter((line) => !line.includes('128'))).toEqual(
      uploads.map((name) => expect.stringMatching(`"${name}" is left out: its body is multipart/form-data`)),
    );
    expect(Object.keys(api.tools)).toHaveLength(operations - uploads.length);
    return api;
  }

  it("Twilio's takes a form, in which a list repeats its name", async () => {
    const { call } = await open('twilio-messaging-v1.json', 58);
    const sid = `MG${'0'.repeat(32)}`;
    const fields = { BrandRegistrationSid: `BN${'0'.repeat(32)}`, Description: 'a&b', MessageFlow: 'c' };
    const request = await call('CreateUsAppToPerson', {
      ...fields,
      MessagingServiceSid: sid,
      MessageSamples: ['one', 'two'],
      UsAppToPersonUsecase: '2FA',
      HasEmbeddedLinks: false,
      HasEmbeddedPhone: true,
      'X-Twilio-Api-Version': 'v1',
    });

    expect(request).toMatchObject({
      method: 'POST',
      path: `/base/v1/Services/${sid}/Compliance/Usa2p`,
      headers: { 'content-type': 'application/x-www-form-urlencoded', 'x-twilio-api-version': 'v1' },
      body:
        `BrandRegistrationSid=${fields.BrandRegistrationSid}&Description=a%26b&MessageFlow=c&MessageSamples=one&` +
        'MessageSamples=two&UsAppToPersonUsecase=2FA&HasEmbeddedLinks=false&HasEmbeddedPhone=true',
    });
  });

  it("PayPal's takes header parameters, and refuses an unlisted name at any depth", async () => {
    const { call, tools } = await open('paypal-payments-v2.json', 7);
    const amount = { currency_code: 'USD', value: '10.00' };
    const request = await call('captures.refund', {
      capture_id: '2GG/79',
      'PayPal-Request-Id': 'r1',
      amount,
    });

    expect(request).toMatchObject({
      method: 'POST',
      path: '/base/v2/payments/captures/2GG%2F79/refund',
      headers: { 'paypal-request-id': 'r1', prefer: 'return=minimal', 'idempotency-key': 'key-1' },
    });
    expect(request.body).toEqual({ amount });
    expect(await call('captures.refund', { capture_id: 'a', amount: { ...amount, Value: '9' } })).toContain(
      'Value',
    );
    expect([tools['captures.get'].effect, tools['captures.refund'].effect]).toEqual(['read', 'write']);
  });

  it("Discord's takes JSON where it also takes forms", async () => {
    const uploads = ['upload_application_attachment', 'create_guild_sticker', 'update_invite_target_users'];
    const { call } = await open('discord-v10.json', 242, uploads);
    const message = { content: 'Hello', embeds: [{ title: null }], message_reference: { message_id: LONG } };
    const request = await call('create_message', { channel_id: LONG, ...message });

    expect(request).toMatchObject({ method: 'POST', path: `/base/channels/${LONG}/messages` });
    expect(request.body).toEqual(message);
  });

  it("Iceberg's takes recursive schemas, a discriminator's children and a 64-bit id", async () => {
    const { call } = await open('iceberg-rest-catalog.yaml', 35);
    const struct = (type) => ({ type: 'struct', fields: [{ id: 1, name: 'a', required: true, type }] });
    const request = await call('updateTable', {
      prefix: 'p',
      namespace: 'a\u001Fb',
      table: 't',
      requirements: [{ type: 'assert-ref-snapshot-id', ref: 'main', 'snapshot-id': LONG }],
      updates: [{ action: 'add-schema', schema: struct(struct('long')) }],
    });

    expect(request).toMatchObject({
      method: 'POST',
      path: '/base/v1/p/namespaces/a%1Fb/tables/t',
      text: expect.stringContaining(`"snapshot-id":${LONG}}`),
      body: { updates: [{ schema: struct(struct('long')) }] },
    });
  });

  it("Datadog's takes a 64-bit id in the path, and sends only the fields of an update", async () => {
    const { call } = await open('datadog-v1.yaml', 229, ['UploadIdPForOrg']);
    const change = { name: 'CPU', priority: null, options: { renotify_interval: 5 } };
    const request = await call('UpdateMonitor', { monitor_id: LONG, ...change });

    expect(request).toMatchObject({ method: 'PUT', path: `/base/api/v1/monitor/${LONG}` });
    expect(request.body).toEqual(change);
    expect(await call('DeleteMonitor', { monitor_id: 7, force: 'true' })).toMatchObject({
      method: 'DELETE',
      query: { force: 'true' },
      body: undefined,
    });
  });
});
