import * as z from 'zod';
import { replaceFile } from '../platform/durable-file.ts';
import { readStored } from '../platform/stored-json.ts';
import type { Folders } from './folders.ts';
import { locateProject, settingsFileOf } from './known-projects.ts';
import { findSetting, startsAsEmptyList } from './setting-names.ts';

const privateSettingsSchema = z.object({
  format: z.literal(1),
  project: z.string(),
  settings: z.record(z.string(), z.unknown()),
});

export interface PrivateSettings {
  file: string;
  content: z.infer<typeof privateSettingsSchema>;
}

/** The user's own settings for one project, kept outside it, where the project cannot write. */
export function readPrivateSettings(folders: Folders, projectRoot: string): PrivateSettings {
  const { root, key } = locateProject(folders, projectRoot);
  const file = settingsFileOf(folders.config, key);
  const stored = readStored(file, privateSettingsSchema);
  return { file, content: { format: 1, project: root, settings: stored?.settings ?? {} } };
}

export function writePrivateSettings({ file, content }: PrivateSettings): void {
  replaceFile(file, `${JSON.stringify(content, null, 2)}\n`);
}

export function privateSettingsFile(folders: Folders, projectRoot: string): string {
  return settingsFileOf(folders.config, locateProject(folders, projectRoot).key);
}

/** Lays the settings of one project's key over those of another. Lists add up. */
export function mergePrivateSettings({ config }: Folders, fromKey: string, toKey: string): void {
  const content = readStored(settingsFileOf(config, fromKey), privateSettingsSchema);
  if (!content) return;
  const file = settingsFileOf(config, toKey);
  const settings = readStored(file, privateSettingsSchema)?.settings ?? {};
  for (const [key, value] of Object.entries(content.settings)) {
    const [earlier, entry] = [settings[key], findSetting(key)];
    const addsUp =
      entry && startsAsEmptyList(entry) && Array.isArray(earlier) && Array.isArray(value);
    settings[key] = addsUp ? [...new Set([...earlier, ...value])] : value;
  }
  writePrivateSettings({ file, content: { ...content, settings } });
}
