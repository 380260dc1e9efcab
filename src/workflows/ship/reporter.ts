/**
 * Merges the events of many workers into one stream, and puts their questions to the user one at a
 * time.
 */

import { withSharedApproval } from '../../agent/check-permission.ts';
import type { AgentEvent, FrontEnd } from '../../agent/events.ts';
import { addUsage, NO_USAGE } from '../../agent/usage.ts';
import type { Usage } from '../../model/model.ts';
import { Queue } from '../../platform/queue.ts';
import type { Ask } from '../../tools/permission/question.ts';
import type { ShipEvent, ShipStep, UntimedShipEvent } from './events.ts';

export interface ShipListener {
  emit(event: ShipEvent): void;
  ask: Ask;
}

export class ShipReporter {
  usage: Usage = NO_USAGE;
  private readonly listener: ShipListener;
  private readonly ask: Ask;
  private readonly questions = new Queue();
  private readonly shownNotices = new Set<string>();

  constructor(listener: ShipListener) {
    this.listener = listener;
    this.ask = withSharedApproval({ emit() {}, ask: listener.ask }).ask;
  }

  emit(event: UntimedShipEvent): void {
    this.listener.emit({ ...event, time: Date.now() });
  }

  step(task: string | undefined, step: ShipStep | undefined): void {
    this.emit({ type: 'step', task, step });
  }

  /** Each text is shown only once, since every fork would give the same notices. */
  notice(text: string): void {
    if (!this.shownNotices.has(text)) this.emit({ type: 'notice', text });
    this.shownNotices.add(text);
  }

  frontEndFor(task: string | undefined): FrontEnd {
    return {
      emit: (event) => this.relay(task, event),
      ask: async (question, signal) => {
        const title = task ? `${task}: ${question.title}` : question.title;
        const asking = (): ReturnType<Ask> => this.ask({ ...question, title }, signal);
        const answer = await this.questions.add(asking, signal);
        // A refusal that no person gave is shown, or only the model would learn of it.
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
