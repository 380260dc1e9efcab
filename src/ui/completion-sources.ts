import type { SlashCommand } from '../commands/slash-command.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { CompletionSources } from './input/completion.ts';

const FRESH_MS = 10_000;

/** The commands and files to complete, loaded in the background when first asked for. */
export function completionSources(
  workspace: () => Workspace,
  onLoaded: () => void,
): CompletionSources {
  async function loadCommands(): Promise<SlashCommand[]> {
    const { slashCommandsFor } = await import('../commands/commands.ts');
    return slashCommandsFor(workspace());
  }
  async function loadFiles(): Promise<string[]> {
    const { listFiles } = await import('../tools/search/list-files.ts');
    return listFiles(workspace());
  }
  return { commands: keptFresh(loadCommands, onLoaded), files: keptFresh(loadFiles, onLoaded) };
}

function keptFresh<T>(load: () => Promise<T[]>, onLoaded: () => void): () => T[] {
  let items: T[] = [];
  let askedAt = -FRESH_MS;
  const keep = (loaded: T[]): void => {
    items = loaded;
    onLoaded();
  };
  return () => {
    if (performance.now() - askedAt >= FRESH_MS) {
      askedAt = performance.now();
      // Without a list there is just nothing to suggest.
      load().then(keep, () => keep([]));
    }
    return items;
  };
}
