/** Joins the review's parts: keys become events and actions, and the state becomes lines. */

import type { Standing } from '../../checks/verdict.ts';
import type { CommandHost } from '../../commands/slash-command.ts';
import { offerInstalls } from '../../operations/installs.ts';
import { describeWhatIsLeft } from '../../operations/reports/operations.ts';
import { describeError } from '../../platform/errors.ts';
import type { FieldView } from '../input/field-view.ts';
import type { Key } from '../terminal/keys.ts';
import type { Size } from '../terminal/screen.ts';
import { freshVerdict, isStale } from './check-status.ts';
import type { Picked } from './choices.ts';
import { selectionOf } from './draft-actions.ts';
import { drawReview, geometryOf, PANE_MARGIN } from './draw-review.ts';
import { messageFromComments } from './feedback.ts';
import { layOutFile, type Pane } from './pane.ts';
import { type Next, type Outcome, perform } from './perform.ts';
import { type CheckRun, ReviewChecks } from './review-checks.ts';
import { loadReview, type ShownFile } from './review-data.ts';
import { react } from './review-keys.ts';
import {
  currentFile,
  type Intent,
  OPENING,
  type ReviewEvent,
  type ReviewState,
  reduceReview,
} from './review-state.ts';

export interface ReviewHooks {
  size(): Size;
  onChange(): void;
  /** Gets text that belongs in the user's message. */
  onStrayInput(text: string): void;
}

/** How a review ended. */
export interface Closing {
  next: Next | undefined;
  /** What the next review of this draft begins with. */
  pick: Picked | undefined;
}

/** `r` acts at once. If stray letters follow at this pace, it began a word, and goes back with them. */
const SAME_WORD_MS = 700;

export class ReviewController {
  state: ReviewState = OPENING;
  /** Whether the user has moved or chosen in it. A letter that only asked does not count. */
  isEntered = false;

  private readonly host: CommandHost;
  private readonly hooks: ReviewHooks;
  private readonly checks: ReviewChecks;
  private readonly ending = new AbortController();
  private closing: Closing | undefined;
  private acting: Promise<void> = Promise.resolve();
  private word: { text: string; at: number } | undefined;
  private laidOut: { file: ShownFile; columns: number; pane: Pane } | undefined;

  constructor(host: CommandHost, hooks: ReviewHooks) {
    this.host = host;
    this.hooks = hooks;
    this.checks = new ReviewChecks(host, {
      selection: () => selectionOf(host.session.workspace, this.state),
      status: () => this.state.checks,
      show: (checks) => this.dispatch({ type: 'checks', checks }),
    });
  }

  /** Aborted when the review has nothing more to show. */
  get ended(): AbortSignal {
    return this.ending.signal;
  }

  /** The verdict on what is taken, if it holds. */
  get verdict(): Standing | undefined {
    return freshVerdict(this.state.checks);
  }

  async open(earlier?: Picked): Promise<void> {
    await this.goOn({ kind: 'stay' });
    if (!earlier?.rejections.size || this.ended.aborted) return;
    this.dispatch({ type: 'restore', earlier });
    await this.checks.look();
  }

  check(seconds: number): CheckRun {
    return this.checks.start(seconds);
  }

  /** Settles once the key has had its whole effect. */
  async press(key: Key, now: number = performance.now()): Promise<void> {
    const { word, hooks, state } = this;
    const goesOn = word !== undefined && key.name === 'text' && now - word.at < SAME_WORD_MS;
    this.word = goesOn ? { ...word, at: now } : undefined;

    const { event, stray, check, perform } = react(
      state,
      key,
      geometryOf(state, this.pane(), hooks.size()),
    );
    if (event) this.dispatch(event);
    if (stray) {
      hooks.onStrayInput((this.word?.text ?? '') + stray);
      this.word = undefined;
    } else this.isEntered ||= this.state.mode.kind !== 'confirming';
    if (check) {
      this.word = { text: check, at: now };
      await this.check(this.host.session.workspace.setup.settings.checks.timeout).ended;
    }
    if (perform === 'leave') this.end();
    else if (perform) this.acting = this.act(perform);
    await this.acting;
  }

  end(next?: Next): void {
    this.closing ??= next && { next, pick: this.pick() };
    this.ending.abort();
  }

  /** However the review ends, its work is over, and unsent comments wait in the user's message. */
  async close(): Promise<Closing> {
    await this.acting;
    await this.checks.stop();
    if (this.state.mode.kind === 'commenting') this.dispatch({ type: 'save-comment' });
    const unsent = messageFromComments(this.state.comments);
    if (unsent) this.hooks.onStrayInput(unsent);
    return this.closing ?? { next: undefined, pick: this.pick() };
  }

  draw(): FieldView {
    return drawReview(this.state, this.pane(), this.hooks.size());
  }

  private pick(): Picked {
    return { files: this.state.data.files, rejections: this.state.rejections };
  }

  private dispatch(event: ReviewEvent): void {
    const { rejections } = this.state;
    this.state = reduceReview(this.state, event);
    if (this.state.rejections !== rejections) this.checks.noteChoice();
    this.hooks.onChange();
  }

  private pane(): Pane {
    const { columns } = this.hooks.size();
    const file = currentFile(this.state);
    if (!file) return { rows: [], starts: [] };
    if (this.laidOut?.file !== file || this.laidOut.columns !== columns) {
      const { blobs } = this.host.session.workspace.draft.project;
      this.laidOut = { file, columns, pane: layOutFile(file, blobs, columns - PANE_MARGIN) };
    }
    return this.laidOut.pane;
  }

  private async act(intent: Intent): Promise<void> {
    const label = intent === 'apply' ? 'Applying…' : 'Working…';
    const wasHolding = this.verdict !== undefined;
    this.dispatch({ type: 'mode', mode: { kind: 'busy', label } });
    await this.checks.stop();

    // The user said yes to the verdict on the screen, which a save may since have outdated.
    if (intent === 'apply' && wasHolding) await this.checks.look();
    if (intent === 'apply' && wasHolding && isStale(this.state.checks)) {
      const notice = 'Nothing was written: files have changed since the checks ran.';
      return this.goOn({
        kind: 'stay',
        notice: `${notice} r reruns them; a applies all the same.`,
      });
    }
    await this.goOn(await perform(intent, this.state, this.host));
  }

  private async goOn(outcome: Outcome): Promise<void> {
    try {
      await (outcome.kind === 'stay' ? this.load(outcome) : this.finish(outcome));
    } catch (error) {
      this.host.dialogue.say(describeError(error));
      this.end();
    }
  }

  private async load({ notice, focus }: Extract<Outcome, { kind: 'stay' }>): Promise<void> {
    const { session, dialogue } = this.host;
    const data = await loadReview(session.workspace);
    if (data.files.length > 0) return this.dispatch({ type: 'loaded', data, notice, focus });
    dialogue.say(notice ?? describeWhatIsLeft(session.workspace.draft));
    this.closing = { next: undefined, pick: undefined };
    this.end();
  }

  private async finish({
    next,
    installs = [],
  }: Extract<Outcome, { kind: 'close' }>): Promise<void> {
    const { session, dialogue } = this.host;
    // Someone who opens the review again after an apply has come for what they rejected.
    this.closing = { next, pick: next && this.pick() };
    await this.checks.stop();
    this.dispatch({ type: 'finishing', keepsComments: next?.kind !== 'message' });
    await offerInstalls(session.workspace.draft.project, installs, dialogue);
    this.end();
  }
}
