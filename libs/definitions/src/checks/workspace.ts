import { resolve } from 'node:path';
import { kindAt, LOADED_FOLDERS, workspacePath, workspaceSource } from '../files/layout.ts';
import type { WrittenAgent } from '../folder.ts';
import type { Site } from '../report.ts';

export function checkWorkspace(agent: WrittenAgent, dir: string): void {
  const { from, writable } = agent.draft.workspace ?? {};
  const site = agent.site.at('workspace');
  if (from !== undefined) checkSource(from, site.at('from'), dir);
  for (const [index, path] of (Array.isArray(writable) ? writable : []).entries()) {
    if (path === undefined || workspacePath(path) !== undefined) continue;
    site
      .at('writable', index)
      .error(
        'This is not a path inside the workspace.',
        'Write a relative one, such as src, or . for all of it.',
      );
  }
}

function checkSource(from: string, site: Site, dir: string): void {
  const folder = workspaceSource(dir, from);
  const fix = 'Give the workspace a folder of its own, such as workspaces/app.';
  if (folder === undefined) site.error('This holds the definitions folder, or is that folder itself.', fix);
  else if (LOADED_FOLDERS.includes(folder)) site.error(`Belay loads the files in ${folder}.`, fix);
  else if (kindAt(resolve(dir, folder)) !== 'folder')
    site.error(`There is no folder ${folder}.`, 'Write its path from belay.yaml.');
}
