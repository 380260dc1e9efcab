import { resolvePaths } from '../operations/paths.ts';
import { describeUsage } from '../operations/reports/agent.ts';
import { FLAG, TEXT, withOptions } from './options.ts';
import type { SlashCommand } from './slash-command.ts';

const IDS = { ...TEXT, multiple: true } as const;
const OPTIONS = {
  branch: FLAG,
  base: TEXT,
  fix: FLAG,
  json: FLAG,
  acknowledge: IDS,
  'false-positive': IDS,
  reopen: IDS,
} as const;

export const review: SlashCommand = {
  name: 'review',
  usage: '[--branch] [--base REF] [--fix] [--json] [paths]',
  summary: "have a model review the draft's changes, or else the branch's",
  async run(argument, host) {
    const { values, positionals } = withOptions(review, argument, OPTIONS);
    const { session, dialogue } = host;
    const { workspace } = session;
    const { decideByIds, describeDecided } = await import('../operations/code-review/decide.ts');
    const decided = await decideByIds(workspace.setup.project, {
      acknowledged: values.acknowledge,
      'false-positive': values['false-positive'],
      open: values.reopen,
    });
    if (decided.length > 0) return dialogue.say(describeDecided(decided));

    const { reviewCode } = await import('../operations/code-review/review-code.ts');
    const { codeReviewJson } = await import('../operations/reports/code-review.ts');
    const paths = await resolvePaths(workspace, { names: positionals, from: 'message' });
    const beforeFixing = (): Promise<void> => host.prepareCommands(dialogue.signal);
    const done = await reviewCode(host, dialogue, { ...values, paths, beforeFixing });
    const { usage } = done.outcome;
    if (values.json) dialogue.say(JSON.stringify(codeReviewJson(done), null, 2));
    else if (usage.promptTokens > 0) dialogue.say(describeUsage(usage));
    if (done.fixes && workspace.draft.changes.size > 0) await host.review();
  },
};
