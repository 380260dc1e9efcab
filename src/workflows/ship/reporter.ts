/** Funnels what many workers do and ask into one stream of events and one question at a time. */

import type { AgentEvent, FrontEnd } from '../../agent/events.ts';
import { addUsage, NO_USAGE } from '../../agent/usage.ts';
import { withSharedApproval } from '../../agent/check-permission.ts';
import type { Usage } from '../../model/model.ts';
import { Queue } from '../../platform/queue.ts';
import type { Ask } from '../../tools/permission/question.ts';
import type { Happening, ShipEvent, Step } from './events.ts';

export interface Audience {
  emit(event: ShipEvent): void;
  ask: Ask;
}

export class Reporter {
  usage: Usage = NO_USAGE;
  private readonly audience: Audience;
  private readonly ask: Ask;
  private readonly questions = new Queue();
  private readonly told = new Set<string>();

  constructor(audience: Audience) {
    this.audience = audience;
    this.ask = withSharedApproval({ emit() {}, ask: audience.ask }).ask;
  }

  emit(happening: Happening): void {
    this.audience.emit({ ...happening, time: Date.now() });
  }

  step(task: string | undefined, step: Step | undefined): void {
    this.emit({ type: 'step', task, step });
  }

  /** Every fork would give the same ones, so each is given once. */
  notice(text: string): void {
    if (!this.told.has(text)) this.emit({ type: 'notice', text });
    this.told.add(text);
  }

  frontEndFor(task: string | undefined): FrontEnd {
    return {
      emit: (event) => this.relay(task, event),
      ask: async (question, signal) => {
        const title = task ? `${task}: ${question.title}` : question.title;
        const asking = (): ReturnType<Ask> => this.ask({ ...question, title }, signal);
        const answer = await this.questions.add(asking, signal);
        // Otherwise only the model would learn of a question that nobody saw.
        if (answer.approval === 'no' && answer.reason) {
          this.notice(`${title} ${question.subject}\nRefused: ${answer.reason}`);
        }
        return answer;
      },
    };
  }

  private relay(task: string | undefined, event: AgentEvent): void {
    switch (event.type) {
      case 'tool_start':
        this.step(task, { name: event.name, subject: event.subject });
        break;
      case 'retry':
        this.step(task, `Retrying in ${Math.ceil(event.delayMs / 1000)} s: ${event.reason}`);
        break;
      case 'progress':
        if (event.text) this.step(task, event.text);
        break;
      case 'notice':
        this.notice(event.text);
        break;
      case 'usage':
        this.usage = addUsage(this.usage, event.usage);
        this.emit({ type: 'usage', task, usage: event.usage });
        break;
    }
  }
}
