// Gives Nx its targets, so that a new workspace needs no settings of its own. None is cached: each takes seconds,
// and an input that was missing from a cache's key would hide a fault.
import { dirname } from 'node:path';

// One bundle ships every workspace and one command checks them all, so these belong to the root.
const ROOT_PROJECT = {
  name: 'belay-harness',
  implicitDependencies: ['@belay/*'],
  targets: {
    build: { command: 'node scripts/build.mjs' },
    typecheck: { command: 'tsc --noEmit && tsc -p apps/console && tsc -p examples/chat' },
    lint: {
      command: 'oxlint --ignore-pattern=/apps --ignore-pattern=/libs',
      // One process reads the types once, where one for each workspace reads them twenty times.
      configurations: { all: { command: 'oxlint' } },
    },
    test: { command: 'vitest run test/ scripts/' },
  },
};

function workspaceProject(root) {
  return {
    projectType: root.startsWith('apps/') ? 'application' : 'library',
    targets: {
      lint: { command: `oxlint --no-error-on-unmatched-pattern ${root}` },
      test: { command: `vitest run --project unit --passWithNoTests ${root}/` },
    },
  };
}

export const createNodesV2 = [
  '{package.json,apps/*/package.json,libs/*/package.json}',
  (manifests) =>
    manifests.map((manifest) => {
      const root = dirname(manifest);
      return [manifest, { projects: { [root]: root === '.' ? ROOT_PROJECT : workspaceProject(root) } }];
    }),
];
