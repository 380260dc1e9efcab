/** The edits that the model has had no findings on yet, and the check that will give them. */

import type { Draft } from '../draft/draft.ts';
import type { Entry } from '../draft/entry.ts';
import { within } from '../platform/within.ts';
import type { Overrides } from '../sandbox/mirror/mirror.ts';
import type { Comparison } from './compare.ts';
import type { Served } from './server.ts';

export type StartCheck = (
  before: Overrides,
  isWanted: () => boolean,
) => Promise<Served<Comparison>>;

export type Report = (Served<Comparison> & { paths: string[] }) | { status: 'not-ready' };

interface Check {
  /** The state of the draft that it holds for. */
  stamp: string;
  served: Promise<Served<Comparison>>;
  isOver: boolean;
}

export class UnreportedEdits {
  private readonly draft: Draft;
  private readonly startCheck: StartCheck;
  /** Each file as it was before the first of these edits. */
  private readonly before = new Map<string, Entry>();
  private check: Check | undefined;
  /** The last check that outlasted its wait. While it runs, nobody waits for one behind it. */
  private overdue: Check | undefined;
  private changes = 0;

  constructor(draft: Draft, startCheck: StartCheck) {
    this.draft = draft;
    this.startCheck = startCheck;
  }

  add(path: string, before: Entry): void {
    if (!this.before.has(path)) this.before.set(path, before);
    this.outdateCheck();
  }

  /** For a change that the draft's history does not show. */
  outdateCheck(): void {
    this.changes++;
  }

  /**
   * Undefined if nothing is owed. Each check is waited for once. One for a state that the draft has
   * left is dropped and made again, so the model never hears of an error that it has since fixed.
   */
  async take(waitMs: number, signal: AbortSignal): Promise<Report | undefined> {
    while (this.before.size > 0) {
      const isBehind = this.overdue?.isOver === false;
      const mayWait = !isBehind && this.check?.stamp !== this.stamp();
      const check = this.currentCheck();
      const served = await within(check.served, mayWait ? waitMs : 0, signal);
      if (!served) {
        if (!isBehind) this.overdue = check;
        return { status: 'not-ready' };
      }
      if (check === this.check && check.stamp === this.stamp()) return this.report(served);
    }
    return undefined;
  }

  private report(served: Served<Comparison>): Report {
    const paths = [...this.before.keys()];
    this.check = undefined;
    if (served.status !== 'needs-consent') this.before.clear();
    return { ...served, paths };
  }

  private currentCheck(): Check {
    const stamp = this.stamp();
    if (this.check?.stamp === stamp) return this.check;
    const served = this.startCheck(new Map(this.before), () => stamp === this.stamp());
    const check = { stamp, served, isOver: false };
    void served.then(() => {
      check.isOver = true;
    });
    this.check = check;
    return check;
  }

  private stamp(): string {
    return `${this.draft.history.revision}.${this.changes}`;
  }
}
