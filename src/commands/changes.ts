/** The slash commands that act on pending changes. */

import type { AgentEvent } from '../agent/events.ts';
import { kindOf } from '../draft/entry.ts';
import { isWithin } from '../draft/paths.ts';
import { type ApplyRequest, applyPending } from '../operations/apply.ts';
import { checkPending } from '../operations/check.ts';
import { describeOtherDrafts } from '../operations/drafts.ts';
import { resolvePaths } from '../operations/paths.ts';
import { discardPending, readStatus, reviewPending, syncPending } from '../operations/pending.ts';
import {
  describeApplied,
  describeCommitted,
  describeConflicts,
  describeDiscarded,
  describePending,
  describeSynced,
  describeWhatIsLeft,
  KIND_LETTER,
} from '../operations/reports/changes.ts';
import { describeOutputs } from '../operations/reports/checks.ts';
import { inSlashWords } from '../operations/reports/wording.ts';
import { printableLine } from '../platform/printable.ts';
import { count } from '../platform/wording.ts';
import { listFiles } from '../tools/files/search.ts';
import { pathsIn, withTake, wordsOf } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

export const pick: SlashCommand = {
  name: 'pick',
  summary: 'open the review: take or reject by file and by hunk',
  async run(_, host) {
    const { draft, sandbox } = host.session.workspace;
    await sandbox.collect();
    if (draft.changes.size > 0) await host.review();
    else host.dialogue.say(describeWhatIsLeft(draft));
  },
};

export const pending: SlashCommand = {
  name: 'pending',
  summary: 'list the pending changes',
  async run(_, { session: { workspace }, dialogue }) {
    const { review, conflicts, otherDrafts } = await readStatus(workspace);
    const lines = [
      describePending(workspace.draft.id, review),
      ...describeConflicts(conflicts),
      ...describeOtherDrafts(otherDrafts).map(inSlashWords),
    ];
    dialogue.say(lines.join('\n'));
  },
};

export const diff: SlashCommand = {
  name: 'diff',
  usage: '[paths]',
  summary: 'show the pending changes',
  async run(argument, host) {
    const { workspace } = host.session;
    const { files } = await reviewPending(workspace, pathsIn(argument));
    if (files.length > 0) host.showDiffs(files);
    else host.dialogue.say(describeWhatIsLeft(workspace.draft));
  },
};

const MOST_LISTED = 200;

export const files: SlashCommand = {
  name: 'files',
  usage: '[folders]',
  summary: "list the draft's files, with the changed ones marked",
  async run(argument, { session: { workspace }, dialogue }) {
    await workspace.sandbox.collect();
    const { id, changes } = workspace.draft;
    const folders = (await resolvePaths(workspace, pathsIn(argument))) ?? [''];
    const isWanted = (path: string): boolean => folders.some((folder) => isWithin(path, folder));
    const changed = [...changes.keys()].filter(isWanted);
    const listed = await listFiles(workspace, { signal: dialogue.signal });
    const all = [...new Set([...changed, ...listed.filter(isWanted)])];

    // The changed files come first in `all`, so they are the last to be cut.
    const lines = all
      .slice(0, MOST_LISTED)
      .sort()
      .map((path) => {
        const change = changes.get(path);
        return `  ${change ? KIND_LETTER[kindOf(change)] : ' '} ${printableLine(path)}`;
      });
    const rest = all.length - lines.length;
    if (rest > 0) lines.push(`  and ${count(rest, 'other file')}. Name a folder to see them.`);
    const title = `Draft ${id}: ${count(all.length, 'file')}, ${changed.length} changed`;
    dialogue.say([title, ...lines].join('\n'));
  },
};

export const check: SlashCommand = {
  name: 'check',
  usage: '[full] [paths]',
  summary: "run the project's checks on what /apply would write; full gives them time",
  async run(argument, host) {
    const { session, frontEnd, dialogue } = host;
    const words = wordsOf(argument);
    const isFull = words[0]?.toLowerCase() === 'full';
    const emit = (event: AgentEvent): void => {
      // The output comes first, so that the verdict is the last thing on the screen.
      if (event.type === 'verdict') describeOutputs(event.verdict).forEach(dialogue.say);
      frontEnd.emit(event);
    };
    await checkPending(
      { session, frontEnd: { ask: frontEnd.ask, emit } },
      {
        paths: { names: words.slice(isFull ? 1 : 0), from: 'message' },
        seconds: isFull ? undefined : session.workspace.setup.settings.checks.budget,
        signal: dialogue.signal,
        isAskedFor: true,
        prepare: () => host.prepareCommands(dialogue.signal),
      },
    );
  },
};

export const apply: SlashCommand = {
  name: 'apply',
  usage: '[paths] [--take mine|draft]',
  summary: 'merge pending changes into your files: all of them, or none',
  async run(argument, host) {
    const {
      session: { workspace },
      dialogue,
    } = host;
    const { words, take } = withTake(argument, ['mine', 'draft']);
    // A rejection lapses when its file changes, which a job may only just have done.
    await workspace.sandbox.collect();
    const request: ApplyRequest = {
      paths: { names: words, from: 'message' },
      take,
      rejected: await host.rejectedPaths?.(),
      approver: { is: 'asked' },
      installs: 'offer',
      onApplied: (applied) => dialogue.say(inSlashWords(describeApplied(workspace.draft, applied))),
    };
    if (!(await applyPending(workspace, request, dialogue))) dialogue.say('Nothing was applied.');
  },
};

export const commit: SlashCommand = {
  name: 'commit',
  usage: '[message]',
  summary: 'commit the applied changes, and none of your own',
  async run(argument, host) {
    const { commitApplied } = await import('../operations/commit.ts');
    const message = argument.replace(/^-m\s+/, '').replace(/^(["'])(.*)\1$/s, '$2');
    const request = { message, confirms: true, edit: host.edit.bind(host) };
    const committed = await commitApplied(host.session.workspace, request, host.dialogue);
    host.dialogue.say(committed ? describeCommitted(committed) : 'Nothing was committed.');
  },
};

export const discard: SlashCommand = {
  name: 'discard',
  usage: '[paths]',
  summary: 'drop pending changes; /undo brings them back',
  async run(argument, { session: { workspace }, dialogue }) {
    const dropped = await discardPending(workspace, pathsIn(argument));
    dialogue.say(describeDiscarded(workspace.draft, dropped));
  },
};

export const sync: SlashCommand = {
  name: 'sync',
  usage: '[paths] [--take mine|draft|both]',
  summary: 'merge your newer saves into the draft',
  async run(argument, { session: { workspace }, dialogue }) {
    const { words, take } = withTake(argument, ['mine', 'draft', 'both']);
    const synced = await syncPending(workspace, { paths: { names: words, from: 'message' }, take });
    dialogue.say(describeSynced(workspace.draft, synced));
  },
};

export const preview: SlashCommand = {
  name: 'preview',
  usage: '<port> [command] | stop',
  summary: "let your browser reach a server that runs the draft's code",
  runsArgument: true,
  async run(argument, host) {
    const { startPreview, stopJobs } = await import('../operations/preview.ts');
    if (argument === 'stop') return stopJobs(host.session.workspace.sandbox, host.dialogue);
    const [, digits, command] = /^(\d+)(?:\s+(.*))?$/s.exec(argument) ?? [];
    await startPreview(host, { port: Number(digits), command }, host.dialogue);
  },
};
