/** What Enter does with a message: a slash command, a `!command`, steering, or a new turn. */

import { slashNameOf } from '../commands/slash-line.ts';
import { KEY_STAND_IN, withoutKeys } from '../platform/api-keys.ts';
import type { ReplHost } from './host.ts';
import type { Submission } from './input/composer.ts';
import type { Image } from './input/images.ts';
import { runShellCommand } from './shell-command.ts';
import type { Ui } from './ui.ts';

export function submit(ui: Ui, host: ReplHost, submission: Submission): void {
  const { text } = submission;
  const name = slashNameOf(text);
  if (text === '' || text === '!') return;
  if (name === undefined) remember(ui, text);

  if (text === '/exit') host.exit();
  else if (name !== undefined) queueSlashCommand(ui, host, name, submission);
  else if (text.startsWith('!')) queueShellCommand(ui, host, submission);
  else sendMessage(ui, host, submission);
}

function queueSlashCommand(ui: Ui, host: ReplHost, name: string, typed: Submission): void {
  const bare = withoutKeys(`/${name}`);
  ui.tasks.add({
    label: bare,
    async run() {
      const { runSlashCommand, slashCommandsFor } = await import('../commands/commands.ts');
      const command = slashCommandsFor(host.session.workspace).find((known) => known.name === name);
      // An unknown command may be a slip for one that takes a secret.
      const isOpen = command !== undefined && !command.takesSecret;
      ui.transcript.userMessage(isOpen ? typed.shown : bare);
      remember(ui, isOpen ? typed.text : bare);
      const { conversation } = host.session;
      const line =
        command?.takesSecret || command?.runsArgument ? typed.text : keyless(ui, typed.text);
      await runSlashCommand(line, host).finally(() => conversation.storeCharges());
      ui.alert(`${bare} has finished.`);
      await host.offerDoors();
    },
  });
}

function queueShellCommand(ui: Ui, host: ReplHost, { text, shown }: Submission): void {
  ui.tasks.add({
    label: shown,
    async run(signal) {
      const { workspace } = host.session;
      ui.transcript.userMessage(shown);
      await host.prepareCommands(signal);
      await runShellCommand(ui, workspace, text.slice(1).trim(), signal);
      ui.alert('The command has finished.');
      await host.offerDoors();
    },
  });
}

function sendMessage(ui: Ui, host: ReplHost, { text, shown }: Submission): void {
  const { transcript, tasks, composer } = ui;
  const message = keyless(ui, text);
  if (message !== text && message === KEY_STAND_IN) return;

  let images: Image[];
  try {
    images = host.imagesIn(message);
  } catch (error) {
    composer.giveBack(text);
    throw error;
  }

  // Steering carries only text, so a message with an image waits for a turn of its own.
  if (host.steering && !tasks.signal.aborted && images.length === 0) {
    host.steer(message);
    return;
  }
  tasks.add({
    label: shown,
    run() {
      transcript.userMessage(shown, images);
      return host.send(message, images);
    },
  });
}

function keyless({ transcript }: Ui, text: string): string {
  const kept = withoutKeys(text);
  if (kept !== text) {
    transcript.notice('Something like an API key was left out. /set-key is the way to store one.');
  }
  return kept;
}

function remember({ composer, transcript }: Ui, text: string): void {
  try {
    composer.history.add(withoutKeys(text));
  } catch (error) {
    transcript.failure(error);
  }
}
