/** One draft's server for one language: given one job at a time, and restarted when it fails. */

import { ZodError } from 'zod';
import { describeError, HamsterError } from '../platform/errors.ts';
import { Queue } from '../platform/queue.ts';
import { headline } from '../platform/wording.ts';
import type { SandboxOptions } from '../sandbox/sandbox-api.ts';
import type { Desk } from './desk.ts';
import type { Proposal } from './languages.ts';
import { Refusal } from './protocol.ts';
import type { ServerKind } from './server-kind.ts';
import { ServerProcess, STOPPED } from './server-process.ts';

const MAX_ATTEMPTS = 3;
const MAX_REASON_CHARACTERS = 400;

export type Work<T> = (desk: Desk) => Promise<T>;

export type Served<T> =
  | { status: 'done'; value: T }
  | { status: 'needs-consent'; proposal: Proposal }
  | { status: 'unavailable'; reason: string };

export class Server {
  private readonly process: ServerProcess;
  private readonly timeout: number;
  private readonly queue = new Queue();
  private jobs = 0;
  private hasConsent = false;
  /** Why the server is never to be started again. */
  private ban: string | undefined;
  /** Why it is not worth starting until something has changed. */
  private outage: string | undefined;

  constructor(kind: ServerKind, options: SandboxOptions) {
    this.process = new ServerProcess(kind, options, this);
    this.timeout = options.settings.lsp.timeout;
  }

  /** Runs `work` when earlier work is done, unless it is no longer wanted. It never rejects. */
  use<T>(work: Work<T>, isWanted = () => true): Promise<Served<T>> {
    this.jobs++;
    return this.queue.add(() => this.serve(work, isWanted)).finally(() => this.jobs--);
  }

  allow(): void {
    this.hasConsent = true;
  }

  forbid(reason: string): void {
    this.ban = reason;
  }

  /** A command may have installed what was missing, or removed what the server choked on. */
  tryAgain(): void {
    this.outage = undefined;
  }

  stopIfIdle(): boolean {
    if (this.jobs === 0) this.process.stop();
    return this.jobs === 0;
  }

  close(): void {
    this.ban = STOPPED.message;
    this.process.close();
  }

  private async serve<T>(work: Work<T>, isWanted: () => boolean): Promise<Served<T>> {
    for (let attempt = 1; !this.ban && !this.outage && isWanted(); attempt++) {
      try {
        return await this.attempt(work);
      } catch (error) {
        if (error instanceof Refusal)
          return { status: 'unavailable', reason: this.describe(error) };
        this.process.stop(error);
        if (attempt === MAX_ATTEMPTS) this.outage = this.describe(error);
      }
    }
    return { status: 'unavailable', reason: this.ban ?? this.outage ?? STOPPED.message };
  }

  private async attempt<T>(work: Work<T>): Promise<Served<T>> {
    const { process, timeout } = this;
    const opened = await process.open(this.hasConsent).catch((error) => {
      // What is missing or too large would be so at a second attempt too.
      process.stop();
      this.outage = this.describe(error);
      throw new Refusal(this.outage);
    });
    if ('command' in opened) return { status: 'needs-consent', proposal: opened };

    const giveUp = (): void => process.stop(new HamsterError(`It gave no answer in ${timeout} s.`));
    const timer = setTimeout(giveUp, timeout * 1000).unref();
    return { status: 'done', value: await work(opened).finally(() => clearTimeout(timer)) };
  }

  /** On one line, since a server's words may be in it. */
  private describe(error: unknown): string {
    if (error instanceof ZodError) return 'Its answer made no sense.';
    const words = this.process.withProjectPaths(describeError(error));
    return headline(words.replace(/\s+/g, ' '), MAX_REASON_CHARACTERS);
  }
}
