/** What any front end asks about a project's `.env`, before the first command runs. */

import { readPrivateSettings } from '../config/private-settings.ts';
import { saveProjectSetting } from '../config/save-settings.ts';
import { childPath } from '../draft/paths.ts';
import type { Hidden } from '../sandbox/project-secrets.ts';
import { examplePathsOf } from '../sandbox/secrets.ts';
import type { Setup } from '../workspace/setup.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Option } from './dialogue.ts';

export type EnvAnswer = 'none' | 'example' | 'real';

export interface EnvQuestion {
  title: string;
  notes: string[];
  /** The safest first. */
  options: Option<EnvAnswer>[];
  save(answer: EnvAnswer): void;
}

/** Every answer saves this setting, so its presence shows that the question was asked. */
const ANSWER_KEY = 'secrets.useExamples';

/** What commands get in place of the project's `.env`. Undefined if there is nothing to ask. */
export async function envFileQuestion({
  setup,
  sandbox,
}: Workspace): Promise<EnvQuestion | undefined> {
  const { project, folders, settings } = setup;
  await sandbox.secrets.findMask();
  const path = undecidedEnvFile(setup, sandbox.secrets.hidden);
  if (!path) return undefined;

  const example = examplePathsOf(path).find((name) => project.stat(name));
  return {
    title: `What should commands get for ${path}?`,
    notes: ['Your answer is saved for this project.'],
    options: [
      { label: 'Nothing: keep it hidden', value: 'none' },
      ...(example ? [{ label: `Its example, ${example}`, value: 'example' as const }] : []),
      { label: 'The real file, with its values masked for the model', value: 'real' },
    ],
    save(answer): void {
      if (answer === 'real') {
        saveProjectSetting(folders, project.root, 'reveal', [...settings.reveal, path]);
        settings.reveal.push(path);
      }
      saveProjectSetting(folders, project.root, ANSWER_KEY, answer === 'example');
      settings.secrets.useExamples = answer === 'example';
    },
  };
}

function undecidedEnvFile(
  { project, folders, settings, startFolder }: Setup,
  hidden: Hidden,
): string | undefined {
  const path = [childPath(startFolder, '.env'), '.env'].find((name) => hidden.files.has(name));
  if (!path || settings.secrets.useExamples) return undefined;
  const saved = readPrivateSettings(folders, project.root).content.settings;
  return ANSWER_KEY in saved ? undefined : path;
}
