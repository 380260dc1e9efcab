import { LiveSession } from '../agent/live-session.ts';
import type { Session } from '../agent/session.ts';
import { isTooBroad } from '../workspace/setup.ts';
import type { Status } from './components/status-line.ts';

/** The live session, and what the status line knows of it. */
export class Sessions extends LiveSession {
  private isolation: Status['isolation'] = 'unknown';
  private context: Status['context'] = { tokens: 0, size: undefined };
  /** By model id. A session forgets the size while a repair has its model wrapped. */
  private readonly sizes = new Map<string, number | undefined>();
  private probed: Session | undefined;

  /** Reads the draft's log on, so it sees what other processes have done. */
  status(): Status {
    const { model, mode, workspace, conversation } = this.current;
    const { usage } = conversation;
    return {
      model: model.id,
      effort: workspace.setup.settings.effort,
      mode,
      isolation: this.isolation,
      pending: workspace.draft.changes.size,
      context: this.context,
      cost: usage.cost ?? (usage.promptTokens > 0 ? undefined : 0),
      isEstimate: usage.isEstimate,
    };
  }

  /** Finds out what is too slow to ask for each frame: the context's use, and the isolation. */
  async survey(): Promise<void> {
    const { model, contextUse } = this.current;
    this.context = { ...contextUse, size: contextUse.size ?? this.sizes.get(model.id) };
    this.sizes.set(model.id, this.context.size);
    if (this.probed === this.current) return;
    this.probed = this.current;
    const { sandbox, setup } = this.current.workspace;
    try {
      this.isolation = await sandbox.isolation();
    } catch (error) {
      this.isolation = 'broken';
      throw error;
    }
    // If the copy cannot be made, the first command tries again, and tells why.
    if (!isTooBroad(setup.project.root)) await sandbox.warmUp().catch(() => {});
  }
}
