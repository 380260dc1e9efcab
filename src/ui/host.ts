import { join } from 'node:path';
import type { FrontEnd, TurnResult } from '../agent/events.ts';
import type { Place } from '../agent/live-session.ts';
import type { Session } from '../agent/session.ts';
import type { CommandHost } from '../commands/slash-command.ts';
import type { FileDiff } from '../draft/diff/file-diff.ts';
import { pauseBeforeCommands } from '../operations/before-commands.ts';
import type { Dialogue } from '../operations/dialogue.ts';
import { withoutKeys } from '../platform/api-keys.ts';
import { dialogueOf } from './prompts/dialogue.tsx';
import { offerDoors, prepareCommands } from './prompts/permission.tsx';
import { ReviewScheduler } from './review/scheduler.ts';
import type { ReplSession } from './status-line.ts';
import type { Image } from './submit.ts';
import { findImages } from './submit.ts';
import { editExternally } from './terminal/external-editor.ts';
import { splash } from './transcript/art.ts';
import { replay, showDiffs } from './transcript/transcript.ts';
import type { Ui } from './ui.ts';

/** What the REPL can be asked to do, by a slash command or by the user's own keys. */
export class ReplHost implements CommandHost {
  readonly dialogue: Dialogue;
  readonly reviews: ReviewScheduler;
  readonly exit: () => void;
  /** While a turn runs: the messages that are to steer it, and have not yet reached the model. */
  steering: string[] | undefined;

  private readonly ui: Ui;
  private readonly sessions: ReplSession;

  constructor(ui: Ui, sessions: ReplSession, exit: () => void) {
    this.ui = ui;
    this.sessions = sessions;
    this.exit = exit;
    this.dialogue = dialogueOf(ui);
    this.reviews = new ReviewScheduler(ui, this);
  }

  get session(): Session {
    return this.sessions.current;
  }

  get frontEnd(): FrontEnd {
    return this.sessions.frontEnd;
  }

  async send(text: string, images: Image[] = []): Promise<void> {
    const { session } = this;
    const { draft } = session.workspace;
    const { revision } = draft.history;
    const urls = images.length > 0 ? images.map(({ url }) => url) : undefined;
    const prompt = { text: withoutKeys(text), images: urls };
    const result = await this.inTurn((signal) => session.send(prompt, signal));
    await this.offerDoors();
    if (draft.history.revision !== revision) this.reviews.offerAfter(result);
  }

  /** Runs a turn that the user can steer and interrupt. */
  async inTurn(work: (signal: AbortSignal) => Promise<TurnResult>): Promise<TurnResult> {
    const { session, ui } = this;
    pauseBeforeCommands(session, (signal) => this.prepareCommands(signal));
    this.steering = [];
    try {
      const result = await work(ui.tasks.signal);
      if (result.reason !== 'cancelled') ui.alert('Hamster has finished.');
      return result;
    } finally {
      this.steering = undefined;
      const unsent = session.takeSteering().join('\n');
      if (unsent !== '') ui.composer.giveBack(unsent);
    }
  }

  prepareCommands(signal: AbortSignal): Promise<void> {
    return prepareCommands(this.ui, this.session.workspace, signal);
  }

  offerDoors(): Promise<void> {
    return offerDoors(this.ui, this.session.workspace, this.ui.tasks.signal);
  }

  /** Hands a message to the running turn, for its next step. */
  steer(text: string): void {
    this.session.steer(text);
    this.steering?.push(text);
  }

  imagesIn(text: string): Image[] {
    const { project, startFolder } = this.sessions.setup;
    return findImages(text, [join(project.root, startFolder), project.root]);
  }

  review(): Promise<void> {
    return this.reviews.open();
  }

  async rejectedPaths(): Promise<string[]> {
    const { pick } = this.reviews;
    if (!pick?.rejections.size) return [];
    const { diffChange } = await import('../draft/diff/file-diff.ts');
    const { stillRejected } = await import('./review/rejections.ts');
    const { draft } = this.session.workspace;
    const files = [...draft.changes]
      .filter(([path]) => pick.rejections.has(path))
      .map(([path, change]) => diffChange(draft, path, change));
    return [...stillRejected(pick, files).keys()];
  }

  async switchTo(place: Place): Promise<void> {
    const { id } = this.session.conversation;
    await this.sessions.switchTo(place);
    const { conversation } = this.session;
    if (conversation.id !== id) replay(conversation, this.ui.transcript);
  }

  async reload(): Promise<void> {
    await this.sessions.reload();
  }

  showDiffs(files: readonly FileDiff[]): void {
    showDiffs(files, this.ui.transcript);
  }

  edit(content: Buffer, name: string): Promise<Buffer | undefined> {
    return this.ui.display.lend((signal) => editExternally(content, name, signal));
  }

  clear(): void {
    const { transcript } = this.ui;
    transcript.clear();
    transcript.add(splash(this.sessions.setup.project, transcript.width));
  }
}
