import type { ReactNode } from 'react';
import type { AgentEvent } from '../agent/events.ts';
import type { Place, Source } from '../agent/live-session.ts';
import type { Setup } from '../workspace/setup.ts';
import { completionSources } from './completion-sources.ts';
import { LiveArea } from './components/live-area.tsx';
import { SPIN_MS, type Work } from './components/work-lines.ts';
import { ReplHost } from './host.ts';
import { Composer } from './input/composer.ts';
import { InputHistory } from './input/history.ts';
import { Keyboard } from './keyboard.ts';
import { loadHighlighter } from './markdown/highlight.ts';
import { greet, type Opening, takeLeave } from './opening.ts';
import { askPermission } from './prompts/permission.ts';
import { Prompts } from './prompts/prompts.ts';
import { Sessions } from './sessions.ts';
import { Tasks } from './tasks.ts';
import { Display } from './terminal/display.ts';
import type { Size } from './terminal/screen.ts';
import type { Terminal } from './terminal/terminal.ts';
import { loadLayoutEngine } from './terminal/yoga.ts';
import { EventView } from './transcript/event-view.ts';
import { Transcript } from './transcript/transcript.ts';
import type { Ui } from './ui.ts';

export interface ReplOptions extends Opening {
  /** Already taken, so that no key has been lost. */
  terminal: Terminal;
  setup: Setup;
  place: Place;
  source: Source;
  /** Ends the REPL. */
  signal: AbortSignal;
}

/** After this long, the user has probably turned to something else. */
const LONG_WAIT_MS = 10_000;

/** Runs until the user leaves. However it ends, the session is closed and the screen left tidy. */
export async function runRepl(options: ReplOptions): Promise<void> {
  await loadLayoutEngine();
  return new Repl(options).run();
}

class Repl {
  private readonly options: ReplOptions;
  private readonly ui: Ui;
  private readonly sessions: Sessions;
  private readonly host: ReplHost;
  private readonly keyboard: Keyboard;
  private readonly ending = new AbortController();
  private crash: { error: unknown } | undefined;
  private lastKeyAt = performance.now();
  private shownStatus = '';

  constructor(options: ReplOptions) {
    const { setup, place, source } = options;
    this.options = options;
    this.ui = this.makeUi();
    this.sessions = new Sessions(setup, place, source, {
      emit: (event) => this.show(event),
      ask: (question, signal) => askPermission(this.ui, question, signal),
    });
    this.host = new ReplHost(this.ui, this.sessions, () => this.ending.abort());
    this.keyboard = new Keyboard(this.ui, this.host);
  }

  async run(): Promise<void> {
    const { terminal, signal } = this.options;
    const { display } = this.ui;
    const ticker = setInterval(() => this.tick(), SPIN_MS);
    process.setUncaughtExceptionCaptureCallback((error) => this.fail(error));
    try {
      greet(this.ui, this.host, this.sessions, this.options);
      display.show((size) => this.view(size));
      terminal.listen((keys) => {
        this.lastKeyAt = performance.now();
        for (const key of keys) this.keyboard.press(key);
        display.draw();
      });
      await whenAborted(signal, terminal.hangUp, this.ending.signal);
    } finally {
      clearInterval(ticker);
      process.setUncaughtExceptionCaptureCallback(null);
      terminal.listen(() => {});
      await this.close();
    }
    if (this.crash) throw this.crash.error;
  }

  private async close(): Promise<void> {
    const { display, tasks } = this.ui;
    try {
      const stopped = tasks.close();
      // With the terminal back as it was, Ctrl-C can cut a slow close short.
      display.close();
      await stopped;
      await this.sessions.close();
      if (!this.crash) takeLeave(this.ui, this.host, this.options);
    } finally {
      display.screen.leave();
    }
  }

  private makeUi(): Ui {
    const { terminal, setup } = this.options;
    const display = new Display(terminal, (error) => this.fail(error));
    const transcript = new Transcript(display);
    const sources = completionSources(() => this.host.session.workspace, display.drawSoon);
    const events = new EventView(transcript);
    return {
      display,
      transcript,
      events,
      composer: new Composer(new InputHistory(setup.project.folder), sources),
      prompts: new Prompts(display.drawSoon),
      tasks: new Tasks({
        onEnd() {
          events.rest();
          display.drawSoon();
        },
        onError: (error) => transcript.failure(error),
      }),
      idleMs: () => performance.now() - this.lastKeyAt,
      alert: (text) => {
        if (this.ui.idleMs() >= LONG_WAIT_MS) terminal.alert(text);
      },
    };
  }

  private show(event: AgentEvent): void {
    if (event.type === 'text') void loadHighlighter();
    if (event.type === 'steered') this.host.steering?.shift();
    this.ui.events.show(event);
    this.ui.display.drawSoon();
  }

  private view(size: Size): ReactNode {
    const status = this.sessions.status();
    this.shownStatus = JSON.stringify(status);
    return (
      <LiveArea
        size={size}
        composer={this.ui.composer}
        prompts={this.ui.prompts.stack}
        work={this.work()}
        status={status}
        hint={this.keyboard.hint}
        placeholder={this.keyboard.placeholder}
      />
    );
  }

  private work(): Work | undefined {
    const { tasks, events } = this.ui;
    if (tasks.startedAt === undefined) return undefined;
    const elapsedMs = performance.now() - tasks.startedAt;
    // A command that is done at once would only make the spinner flash.
    if (elapsedMs < SPIN_MS && !this.host.steering) return undefined;
    const labels = tasks.waiting.flatMap(({ label }) => label ?? []);
    const waiting = [...(this.host.steering ?? []), ...labels];
    return { events, elapsedMs, waiting };
  }

  /** Turns the spinner, notices what other processes do, and starts what the first frame can skip. */
  private tick(): void {
    const { display, tasks, prompts, transcript } = this.ui;
    this.sessions.survey().catch((error) => transcript.failure(error));
    if (!tasks.isBusy) void loadHighlighter();
    const isSpinning = tasks.isBusy && prompts.stack.length === 0;
    const hasNews = JSON.stringify(this.sessions.status()) !== this.shownStatus;
    if (isSpinning || hasNews) display.drawSoon();
  }

  private fail(error: unknown): void {
    this.crash ??= { error };
    this.ending.abort();
  }
}

function whenAborted(...signals: AbortSignal[]): Promise<unknown> {
  return new Promise((resolve) => {
    for (const signal of signals) {
      if (signal.aborted) resolve(undefined);
      signal.addEventListener('abort', resolve);
    }
  });
}
