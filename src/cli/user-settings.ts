import { type Folders, findFolders } from '../config/folders.ts';
import { loadSettings } from '../config/load-settings.ts';
import type { Settings, SettingsInput } from '../config/settings.ts';
import { warn } from './terminal/output.ts';

/** For work that belongs to no project, where the one that the user happens to be in has no say. */
export function openUserSettings(flags?: SettingsInput): { settings: Settings; folders: Folders } {
  const folders = findFolders();
  const { settings, warnings } = loadSettings({ projectRoot: folders.config, folders, flags });
  warnings.forEach(warn);
  return { settings, folders };
}
