/** A check is a command like any other, so it passes a gate before it runs. */

import { explain } from '../platform/errors.ts';
import { Gate } from '../tools/permission/gate.ts';
import type { Ask } from '../tools/permission/question.ts';
import { PermissionRules } from '../tools/permission/rules.ts';
import type { FrontEnd } from './events.ts';
import type { Session } from './session.ts';

/** Resolves to the reason if the check may not run. */
export async function refuseCheck(
  { workspace, mode }: Pick<Session, 'workspace' | 'mode'>,
  ask: Ask,
  command: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { draft } = workspace;
  const gate = new Gate(new PermissionRules(draft.project), (question, asking) =>
    ask({ ...question, title: question.title.replace('this command', 'this check') }, asking),
  );
  try {
    await gate.check({ kind: 'command', command, network: false }, { workspace, mode, signal });
    return undefined;
  } catch (error) {
    signal.throwIfAborted();
    return `It was not run. ${explain(error).message}`;
  }
}

/**
 * A front end for one conversation. Its turns, its checks and its attempts each have a gate, and
 * an approval of allowlisted programs given at one of them holds at all.
 */
export function withSharedApproval(frontEnd: FrontEnd): FrontEnd {
  let isApproved = false;
  return {
    emit: (event) => frontEnd.emit(event),
    async ask(question, signal) {
      const isOffered = question.choices.some(({ approval }) => approval === 'allowlist');
      if (isOffered && isApproved) return { approval: 'allowlist' };
      const answer = await frontEnd.ask(question, signal);
      isApproved ||= isOffered && answer.approval === 'allowlist';
      return answer;
    },
  };
}
