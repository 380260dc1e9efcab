/** What the REPL says and does as it opens, and as it closes. */

import { describeUsage } from '../operations/reports/usage.ts';
import { count } from '../platform/wording.ts';
import type { ReplHost } from './host.ts';
import type { Sessions } from './sessions.ts';
import { submit } from './submit.ts';
import { theme } from './theme.ts';
import { farewell, splash } from './transcript/art.ts';
import { replay } from './transcript/replay.ts';
import type { Ui } from './ui.ts';

export interface Opening {
  /** The first message. */
  task?: string;
  /** Whether to begin with the list of conversations. */
  resume?: boolean | undefined;
  /** What to say in place of how to go on later, where nothing is kept. */
  parting?: string;
}

export function greet(ui: Ui, host: ReplHost, sessions: Sessions, opening: Opening): void {
  const { transcript, tasks } = ui;
  const { conversation, workspace } = host.session;
  transcript.add(splash(workspace.setup.project, transcript.width));
  for (const notice of workspace.setup.notices) transcript.notice(notice);
  replay(conversation, transcript);

  tasks.add({ run: () => connect(host, sessions) });
  if (opening.resume) tasks.add({ run: () => chooseConversation(host) });
  tasks.add({ run: async () => mentionPending(ui, host, !opening.task) });
  if (opening.task) submit(ui, host, { text: opening.task, shown: opening.task });
}

export function takeLeave({ transcript }: Ui, { session }: ReplHost, { parting }: Opening): void {
  const { conversation, workspace } = session;
  const { size } = workspace.draft.changes;
  const notes: string[] = [];
  if (parting) notes.push(parting);
  else if (size > 0) notes.push(`${count(size, 'pending change')} will be here next time.`);
  if (!parting && conversation.lastTurn) {
    notes.push(theme.muted(describeUsage(conversation.usage)));
    notes.push(theme.muted('`hamster --continue` goes on from here.'));
  }
  transcript.add(farewell(notes, transcript.width));
}

async function connect(host: ReplHost, sessions: Sessions): Promise<void> {
  if (await sessions.connect()) return;
  const { guideToKey } = await import('../operations/account.ts');
  host.dialogue.say('Hamster needs a model. To look around first, run `hamster demo`.');
  if (await guideToKey(sessions.setup, host.dialogue)) await host.reload();
  else host.dialogue.say('There is no key yet. /set-key stores one.');
}

async function chooseConversation(host: ReplHost): Promise<void> {
  const { runSlashCommand } = await import('../commands/commands.ts');
  await runSlashCommand('/resume', host);
}

function mentionPending({ transcript }: Ui, host: ReplHost, opensReview: boolean): void {
  const { id, changes } = host.session.workspace.draft;
  if (changes.size === 0) return;
  const pending = count(changes.size, 'pending change');
  transcript.notice(`Draft ${id} has ${pending} from before. /new starts afresh and keeps it.`);
  if (opensReview) host.reviews.offer();
}
