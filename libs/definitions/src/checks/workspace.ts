import { LOADED_FOLDERS, workspacePath } from '../files/layout.ts';
import { namedPath } from '../files/named-path.ts';
import type { WrittenAgent } from '../folder.ts';

export function checkWorkspace(agent: WrittenAgent, dir: string): void {
  const { from, writable } = agent.draft.workspace ?? {};
  const site = agent.site.at('workspace');
  const folder = from === undefined ? undefined : namedPath(dir, from, 'folder', site.at('from'));
  if (folder !== undefined && LOADED_FOLDERS.includes(folder)) {
    site
      .at('from')
      .error(
        `Belay loads the files in ${folder}.`,
        'Give the workspace a folder of its own, such as workspaces/app.',
      );
  }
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
