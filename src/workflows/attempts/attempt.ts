import type { ConversationFork } from '../../agent/conversations.ts';
import { forkConversation, removeConversation } from '../../agent/conversations.ts';
import type { FrontEnd, TurnResult } from '../../agent/events.ts';
import type { Prompt } from '../../agent/session.ts';
import { Session } from '../../agent/session.ts';
import type { Agent } from '../../agent/checked-turn.ts';
import type { RunChecks } from '../../agent/checked-turn.ts';
import { areChecksDue } from '../../agent/checked-turn.ts';
import { verifyTurn } from '../../agent/checked-turn.ts';
import type { Changes } from '../../draft/entry.ts';
import type { Model } from '../../model/model.ts';
import { describeError } from '../../platform/errors.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { withFlags } from '../../workspace/flags.ts';
import { diffsSince } from './landing.ts';
import type { Outcome } from './ranking.ts';

/**
 * One try at a task, in forks of the draft and the conversation. They are ordinary ones until
 * `remove`, so after a crash the attempt's work is a draft like any other.
 */
export class Attempt implements Agent {
  readonly number: number;
  readonly session: Session;
  readonly frontEnd: FrontEnd;
  readonly fork: ConversationFork;
  /** What was pending when it began. */
  readonly start: Changes;

  constructor(number: number, original: Session, model: Model, frontEnd: FrontEnd) {
    const { setup } = original.workspace;
    const draft = original.workspace.draft.fork();
    this.number = number;
    this.frontEnd = frontEnd;
    this.start = new Map(draft.changes);
    this.fork = forkConversation(setup.project, original.conversation);
    const { conversation } = this.fork;
    const aside = { conversation, draft, staysAside: true, mcpServers: original.mcp.forSession };
    this.session = new Session({ setup, model, frontEnd, ...aside });
    this.session.mode = original.mode;
  }

  async run(prompt: Prompt, signal: AbortSignal, check: RunChecks): Promise<Outcome> {
    const { session, number, start } = this;
    const { workspace } = session;
    const sent = await session.send(prompt, signal);
    // One attempt's trouble with its view must not end the others.
    const turn = await workspace.sandbox.settle().then(
      () => sent,
      (error): TurnResult => ({ ...sent, reason: 'error', message: describeError(error) }),
    );

    const { result, verdict } = areChecksDue(this, turn)
      ? await verifyTurn(this, turn, { signal, check })
      : { result: turn, verdict: undefined };

    const files = withFlags(diffsSince(start, workspace.draft)).map((file) => ({
      ...file,
      command: workspace.draft.changes.get(file.path)?.command,
    }));
    // A language server that fails leaves the count unknown, and the attempt as good as it was.
    const newErrors = await workspace.languages.newErrorCount(signal).catch(() => undefined);
    return { number, model: session.model.id, result, verdict, newErrors, files };
  }

  /** Only once the original draft's history holds what this one did. */
  remove(): void {
    const { draft } = this.session.workspace;
    removeConversation(draft.project, this.fork.conversation);
    removeTree(draft.folder);
  }
}
