import { describeCommitPlan, describeCommitted } from '../operations/reports/commits.ts';
import { makeCommit } from '../workspace/commit.ts';
import { messageFrom, messageTemplate } from '../workspace/commit-message.ts';
import type { CommitPlan } from '../workspace/commit-plan.ts';
import { planCommit } from '../workspace/commit-plan.ts';
import type { CommandHost, SlashCommand } from './slash-command.ts';

export const commit: SlashCommand = {
  name: 'commit',
  usage: '[message]',
  summary: 'commit the applied changes, and none of your own',
  async run(argument, host) {
    const { draft, setup } = host.session.workspace;
    const plan = await planCommit(draft, setup.settings);
    const typed = argument.replace(/^-m\s+/, '').replace(/^(["'])(.*)\1$/s, '$2');
    const message = typed || (await agreeOnMessage(plan, host));
    if (message) host.dialogue.say(describeCommitted(await makeCommit(plan, message)));
    else host.dialogue.say('Nothing was committed.');
  },
};

async function agreeOnMessage(plan: CommitPlan, host: CommandHost): Promise<string | undefined> {
  host.dialogue.say(describeCommitPlan(plan));
  const choice = await host.dialogue.choose('Commit with this message?', [
    { label: 'Commit', value: 'commit' },
    { label: 'Edit the message', value: 'edit' },
    { label: 'Cancel', value: 'cancel' },
  ]);
  if (choice !== 'edit') return choice === 'commit' ? plan.message : undefined;
  const template = messageTemplate(plan.message, [...plan.entries.keys()]);
  const edited = await host.edit(template, 'COMMIT_EDITMSG');
  return edited && messageFrom(edited);
}
