/** What the user is told and asked before the first command runs in a draft. */

import type { Session } from '../agent/session.ts';
import { readPrivateSettings } from '../config/private-settings.ts';
import { saveProjectSetting } from '../config/save-settings.ts';
import { childPath } from '../draft/paths.ts';
import { type Model, wrapModel } from '../model/model.ts';
import { examplePathsOf } from '../platform/secrets/names.ts';
import type { HiddenSecrets } from '../sandbox/index.ts';
import { runSandboxCommand } from '../tools/run-sandbox-command.ts';
import type { Setup } from '../workspace/setup.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Option } from './dialogue.ts';

export interface CommandPreparation {
  /** Gets each note about weak isolation, every time. The front end shows it only once. */
  sayOnce(note: string): void;
  /** Undefined if the user gives no answer. The question then comes again. */
  choose(question: EnvQuestion): Promise<EnvAnswer | undefined>;
}

/** Tells of weak isolation, and asks what commands get in place of the project's `.env`. */
export async function prepareCommands(
  workspace: Workspace,
  { sayOnce, choose }: CommandPreparation,
): Promise<void> {
  // With no runner, the command itself fails, and says why.
  const isolation = await workspace.sandbox.isolation().catch(() => undefined);
  for (const note of isolation?.notes ?? []) sayOnce(note);
  const question = await envFileQuestion(workspace);
  const answer = question && (await choose(question));
  if (answer) question.save(answer);
}

/** The models that `pauseBeforeCommands` has made, which must not be wrapped again. */
const pausing = new WeakSet<Model>();

/** Has `prepare` run between each reply that asks for a command and that command. */
export function pauseBeforeCommands(
  session: Session,
  prepare: (signal: AbortSignal) => Promise<void>,
): void {
  const { model } = session;
  if (pausing.has(model)) return;
  session.model = wrapModel(model, async (request) => {
    const reply = await model.complete(request);
    const runsCommand = reply.message.toolCalls.some(({ name }) => name === runSandboxCommand.name);
    if (runsCommand) await prepare(request.signal);
    return reply;
  });
  pausing.add(session.model);
}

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
  hidden: HiddenSecrets,
): string | undefined {
  const path = [childPath(startFolder, '.env'), '.env'].find((name) => hidden.files.has(name));
  if (!path || settings.secrets.useExamples) return undefined;
  const saved = readPrivateSettings(folders, project.root).content.settings;
  return ANSWER_KEY in saved ? undefined : path;
}
