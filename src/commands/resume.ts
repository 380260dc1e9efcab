import { Conversation } from '../agent/conversation.ts';
import type { StoredConversation } from '../agent/conversations.ts';
import { listConversations } from '../agent/conversations.ts';
import type { Project } from '../draft/project.ts';
import type { Dialogue, Option } from '../operations/dialogue.ts';
import { describeMoment } from '../operations/reports/wording.ts';
import { describeError, UsageError } from '../platform/errors.ts';
import { headline } from '../platform/wording.ts';
import type { SlashCommand } from './slash-command.ts';

/** Each one is read in full to find its first message. */
const MOST_OFFERED = 30;

export const resume: SlashCommand = {
  name: 'resume',
  usage: '[id]',
  summary: 'go back to an earlier conversation, and its draft',
  async run(argument, host) {
    const { project } = host.session.workspace.draft;
    const stored = listConversations(project).filter(
      ({ id }) => id !== host.session.conversation.id && id.startsWith(argument.toLowerCase()),
    );
    if (stored.length === 0) {
      const which = argument && ` whose id begins with "${argument}"`;
      throw new UsageError(`This project has no other conversation${which}.`);
    }

    const options = stored
      .slice(0, MOST_OFFERED)
      .flatMap((item) => optionFor(project, item, host.dialogue));
    const conversation =
      argument && options.length === 1
        ? options[0]?.value
        : await host.dialogue.choose('Which conversation?', options);
    if (conversation) await host.switchTo({ conversation });
  },
};

/** One damaged conversation does not hide the rest. */
function optionFor(
  project: Project,
  { id, updatedAt }: StoredConversation,
  dialogue: Dialogue,
): Option<Conversation>[] {
  try {
    const conversation = new Conversation(project, id);
    const title = headline(conversation.transcript[0]?.text ?? '', 50);
    return [{ label: `${id}  ${describeMoment(updatedAt)}  ${title}`, value: conversation }];
  } catch (error) {
    dialogue.say(describeError(error));
    return [];
  }
}
