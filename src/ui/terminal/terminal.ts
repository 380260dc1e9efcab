import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Key, KeyDecoder } from './keys.ts';
import { Screen } from './screen.ts';

const MARK_PASTES = '\x1b[?2004h';
const RESTORE = '\x1b[?2004l\x1b[?25h';
const CLEAR_LINE = '\r\x1b[K';

/** The keyboard, the screen and the terminal's modes. */
export class Terminal {
  readonly screen = new Screen();
  private readonly decoder = new KeyDecoder();
  private readonly early: Key[] = [];
  private listener: ((keys: Key[]) => void) | undefined;
  private pauseTimer: NodeJS.Timeout | undefined;
  private isTaken = false;
  private hasRead = false;
  private readonly gone = new AbortController();

  constructor() {
    process.stdin.once('end', () => this.gone.abort());
  }

  /** Aborted when the terminal is closed, which a process is not always sent a signal for. */
  get hangUp(): AbortSignal {
    return this.gone.signal;
  }

  take(): void {
    if (this.isTaken) return;
    this.isTaken = true;
    process.on('exit', this.release);
    process.stdin.setRawMode(true).setEncoding('utf8').on('data', this.read).resume();
    process.stdout.write(CLEAR_LINE + MARK_PASTES);
  }

  /** Leaves the terminal as it was found. */
  readonly release = (): void => {
    if (!this.isTaken) return;
    this.isTaken = false;
    process.off('exit', this.release);
    this.screen.leave();
    process.stdout.write(RESTORE);
    // A terminal that has been closed refuses the change, as an event.
    const ignore = (): void => {};
    process.stdin.on('error', ignore).setRawMode(false).off('error', ignore);
    process.stdin.off('data', this.read).pause();
  };

  /** Shows the keys that are typed until there is a listener, and keeps them for it. */
  preview(show: (keys: readonly Key[]) => void): void {
    this.listener = (keys) => {
      this.early.push(...keys);
      show(this.early);
    };
    show(this.early);
  }

  /** Reads what has been typed so far, which a long stretch of loading would leave waiting. */
  async catchUp(): Promise<void> {
    // Input is polled between two turns of the event loop.
    await nextTurn();
    await nextTurn();
  }

  /** The listener first gets all that was typed before it came. */
  listen(listener: (keys: Key[]) => void): void {
    this.listener = listener;
    listener(this.early.splice(0));
  }

  /** A bell, and a desktop notification where the terminal has them. */
  alert(text: string): void {
    process.stdout.write(`\x1b]9;${text}\x1b\\\x07`);
  }

  private readonly read = (chunk: string): void => {
    clearTimeout(this.pauseTimer);
    // Until the terminal was taken, it turned Enter into a line feed.
    const typed = this.hasRead ? chunk : chunk.replace(/\n$/, '\r');
    this.hasRead = true;
    this.listener?.(this.decoder.push(typed));
    const { patienceMs } = this.decoder;
    if (patienceMs === undefined) return;
    this.pauseTimer = setTimeout(() => this.listener?.(this.decoder.flush()), patienceMs);
  };
}
