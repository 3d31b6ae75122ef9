import { DBOS } from '@dbos-inc/dbos-sdk';
import { loop } from './calls.mjs';
import { serve } from './serve.mjs';

const agent = DBOS.registerWorkflow((intent) => loop(intent, (name, call) => DBOS.runStep(call, { name })), {
  name: 'agent',
});
DBOS.setConfig({
  name: 'bench',
  systemDatabaseUrl: process.env.DBOS_SYSTEM_DATABASE_URL,
  systemDatabasePoolSize: Number(process.env.POOL_SIZE) || undefined,
  logLevel: 'error',
  runAdminServer: false,
});
await DBOS.launch();
serve(agent);
