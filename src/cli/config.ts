import { findFolders } from '../config/folders.ts';
import { listSettings, type SettingReference, valueAt } from '../config/list-settings.ts';
import { type LoadedSettings, loadSettings } from '../config/load-settings.ts';
import { saveProjectSetting, saveUserSetting } from '../config/save-settings.ts';
import { requireSetting } from '../config/setting-names.ts';
import { userSettingsFile } from '../config/settings-file.ts';
import { findProjectRoot } from '../draft/project.ts';
import type { Subcommand } from './subcommand.ts';
import { print, printJson, warn } from './terminal/output.ts';

interface Row extends SettingReference {
  value: unknown;
  source: string;
}

const ADDRESS_PASSWORD = /(?<=^https?:\/\/)[^/]*(?=@)/i;

export const config: Subcommand = (command) => {
  command
    .description('show each setting and where it comes from')
    .option('--describe', 'also say what each one does')
    .option('--json', 'print JSON')
    .action(({ describe, json }: { describe?: boolean; json?: boolean }) => {
      const loaded = loadHere();
      const rows = listSettings().map((reference) => toRow(reference, loaded));
      if (json) printJson({ settings: rows, untrusted: loaded.untrusted });
      else print(rows.map(describe ? describeFully : describeValue).join('\n'));
    });

  command
    .command('set')
    .description('save a setting in your own file')
    .argument('<key>', 'such as mode or view.kind')
    .argument('<value>', 'null unsets it')
    .option('--project', 'only for this project, and still outside it')
    .action(set);
};

function set(name: string, text: string, { project }: { project?: boolean }): void {
  const { key } = requireSetting(name);
  const value = text === 'null' ? null : text;
  const folders = findFolders();
  if (project) saveProjectSetting(folders, findProjectRoot(process.cwd()), key, value);
  else saveUserSetting(folders, key, value).forEach(warn);
  print(project ? 'Saved for this project.' : `Saved in ${userSettingsFile(folders)}.`);

  const loaded = loadHere();
  // These may have been meant for the provider before.
  const others = key === 'provider' ? ['model', 'baseUrl'].filter((it) => loaded.sources[it]) : [];
  for (const reference of listSettings().filter((each) => [key, ...others].includes(each.key))) {
    print(`In force here: ${describeValue(toRow(reference, loaded))}`);
  }
}

function loadHere(): LoadedSettings {
  const loaded = loadSettings({
    projectRoot: findProjectRoot(process.cwd()),
    folders: findFolders(),
  });
  loaded.warnings.forEach(warn);
  return loaded;
}

function toRow(reference: SettingReference, { settings, sources }: LoadedSettings): Row {
  const source = sources[reference.key] ?? 'default';
  const value = valueAt(settings, reference.key) ?? null;
  if (reference.key === 'providerUrls') {
    const shown = Object.entries(settings.providerUrls).map(([name, address]) => [
      name,
      address.replace(ADDRESS_PASSWORD, '***'),
    ]);
    return { ...reference, value: Object.fromEntries(shown), source };
  }
  if (typeof value !== 'string') return { ...reference, value, source };
  const shown = reference.hidden ? '***' : value.replace(ADDRESS_PASSWORD, '***');
  return { ...reference, value: shown, source };
}

function describeValue({ key, value, source }: Row): string {
  const line = `${key} = ${JSON.stringify(value)}`;
  return source === 'default' ? line : `${line}  (from ${source})`;
}

function describeFully(row: Row): string {
  const facts = [
    `Takes: ${row.type}.`,
    row.default !== undefined && `Default: ${JSON.stringify(row.default)}.`,
    row.variable && `Variable: ${row.variable}.`,
    row.safeInProject && 'A project may set it without trust.',
  ];
  return `${describeValue(row)}\n  ${row.description}\n  ${facts.filter(Boolean).join(' ')}\n`;
}
