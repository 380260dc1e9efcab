import { Draft } from '../../draft/draft.ts';
import { HamsterError } from '../../platform/errors.ts';
import { choosePair, type Pair } from '../../sandbox/isolation.ts';
import type { SandboxOptions } from '../../sandbox/sandbox-api.ts';
import type { Setup } from '../../workspace/setup.ts';

type Place = Pick<Setup, 'project' | 'settings' | 'folders'>;

/** Nobody is there to approve commands, so they run with no jail only if the settings say so. */
export async function chooseJail(
  { project, settings, folders }: Place,
  notify: (text: string) => void,
): Promise<Pair & { options: SandboxOptions }> {
  const unattended = { notify, confirm: async () => false, progress: () => {} };
  const draft = Draft.create(project);
  const options = { draft, settings, folders, startFolder: '', ...unattended };
  const pair = await choosePair(options);
  const { isJail, notes } = pair.isolation;
  if (!isJail && settings.runner === 'auto') {
    throw new HamsterError(`This machine has no jail for commands.\n${notes[0]}`, {
      hint: '`hamster doctor` says how to get one. HAMSTER_RUNNER=host runs them with your rights.',
    });
  }
  return { ...pair, options };
}
