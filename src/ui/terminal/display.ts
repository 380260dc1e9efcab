import type { ReactNode } from 'react';
import { InkSurface } from './ink-surface.tsx';
import type { Screen, Size } from './screen.ts';
import type { Terminal } from './terminal.ts';

/** The least time between frames for events, so that a flood of them cannot slow typing. */
const FRAME_MS = 33;

/** Decides when the live area is drawn: at once for a key, and at a steady rate for events. */
export class Display {
  readonly screen: Screen;
  private readonly terminal: Terminal;
  private readonly surface: InkSurface;
  private readonly closing = new AbortController();
  private view: ((size: Size) => ReactNode) | undefined;
  private isSuspended = false;
  private drawnAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(terminal: Terminal, onCrash: (error: unknown) => void) {
    this.terminal = terminal;
    this.screen = terminal.screen;
    this.surface = new InkSurface({ size: () => this.screen.size, onCrash });
  }

  show(view: (size: Size) => ReactNode): void {
    this.view = view;
    process.stdout.on('resize', this.draw);
  }

  readonly draw = (): void => {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.view || !this.isShowing) return;
    this.screen.paint(this.surface.draw(this.view(this.screen.size)));
    this.drawnAt = performance.now();
  };

  readonly drawSoon = (): void => {
    this.timer ??= setTimeout(this.draw, Math.max(this.drawnAt + FRAME_MS - performance.now(), 0));
  };

  /** Lets another program have the terminal. What is printed meanwhile waits. */
  async suspendFor<T>(work: (closing: AbortSignal) => Promise<T>): Promise<T> {
    this.isSuspended = true;
    this.terminal.release();
    try {
      return await work(this.closing.signal);
    } finally {
      if (!this.closing.signal.aborted) this.terminal.take();
      this.isSuspended = false;
      this.draw();
    }
  }

  /** Gives the terminal back, and ends any program that has it through `suspendFor`. */
  close(): void {
    this.closing.abort();
    this.view = undefined;
    process.stdout.off('resize', this.draw);
    this.surface.close();
    this.terminal.release();
  }

  private get isShowing(): boolean {
    return this.view !== undefined && !this.isSuspended;
  }
}
