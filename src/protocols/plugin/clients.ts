/** How each client takes a plugin from a folder. Hamster never edits a client's own settings. */

import { PLUGIN_ID } from './manifests.ts';

export interface PluginClient {
  title: string;
  /** Where it looks by itself, from the home folder. Otherwise the plugin stays with Hamster's state. */
  folder?: string;
  commands(folder: string): string[][];
  /** For a client whose commands fail if it has the plugin: what to do then. */
  ifInstalled?: string;
}

export const clients = {
  claude: {
    title: 'Claude Code',
    commands: (folder) => [
      ['claude', 'plugin', 'marketplace', 'add', folder],
      ['claude', 'plugin', 'install', PLUGIN_ID],
      ['claude', 'plugin', 'update', PLUGIN_ID],
    ],
  },
  codex: {
    title: 'Codex',
    commands: (folder) => [
      ['codex', 'plugin', 'marketplace', 'add', folder],
      ['codex', 'plugin', 'add', PLUGIN_ID],
    ],
  },
  cursor: { title: 'Cursor', folder: '.cursor/plugins/local/hamster', commands: () => [] },
  gemini: {
    title: 'Gemini CLI',
    commands: (folder) => [['gemini', 'extensions', 'install', folder]],
    ifInstalled: '`gemini extensions update hamster` updates it.',
  },
  copilot: {
    title: 'Copilot CLI',
    commands: (folder) => [
      ['copilot', 'plugin', 'marketplace', 'add', folder],
      ['copilot', 'plugin', 'install', PLUGIN_ID],
    ],
    ifInstalled: 'it is now up to date, since Copilot CLI reads that folder itself.',
  },
  antigravity: {
    title: 'Antigravity',
    commands: (folder) => [['agy', 'plugin', 'install', folder]],
  },
  grok: { title: 'Grok Build', commands: (folder) => [['grok', 'plugin', 'install', folder]] },
  pi: { title: 'Pi', commands: (folder) => [['pi', 'install', folder]] },
} satisfies Record<string, PluginClient>;

export type ClientName = keyof typeof clients;
