import type { AgentEvent } from '../../agent/events.ts';
import { addUsage, formatCost, NO_USAGE } from '../../agent/usage.ts';
import type { Usage } from '../../model/model.ts';
import { describeCheckStart, summarizeVerdict } from '../../operations/reports/checks.ts';
import { describeToolCall } from '../../operations/reports/tool-calls.ts';
import { printableLine } from '../../platform/printable.ts';
import { count, headline } from '../../platform/wording.ts';
import { clip, safe } from '../text.ts';
import { theme } from '../theme.ts';

interface Activity {
  state: 'working' | 'waiting' | 'passed' | 'failed';
  text: string;
}

interface Row extends Activity {
  model: string;
  steps: number;
  usage: Usage;
}

const MARKS = {
  working: () => theme.accent('◦'),
  waiting: () => theme.muted('•'),
  passed: () => theme.success('✓'),
  failed: () => theme.error('✗'),
};

/** Attempts that run side by side, as one live row each: their own lines would interleave. */
export class AttemptBoard {
  private readonly rows = new Map<number, Row>();

  note(attempt: number, event: AgentEvent): void {
    const first: Row = { state: 'working', text: '', model: '', steps: 0, usage: NO_USAGE };
    const row = { ...(this.rows.get(attempt) ?? first), ...activityOf(event) };
    if (event.type === 'turn_start') row.model = event.model;
    if (event.type === 'usage') {
      row.steps += 1;
      row.usage = addUsage(row.usage, event.usage);
    }
    this.rows.set(attempt, row);
  }

  lines(width: number): string[] {
    const rows = [...this.rows].sort(([a], [b]) => a - b);
    const namesModels = new Set(rows.map(([, { model }]) => model)).size > 1;
    return rows.map(([number, { state, text, model, steps, usage }]) => {
      const name = namesModels ? ` ${printableLine(model.slice(model.lastIndexOf('/') + 1))}` : '';
      const title = `Attempt ${number}${clip(name, width >> 2)}`;
      const spent = [count(steps, 'step'), formatCost(usage)];
      const tally = spent.filter(Boolean).join(', ');
      const room = Math.max(width - title.length - tally.length - 6, 1);
      const doing = clip(printableLine(safe(headline(text, width))), room);
      return `${MARKS[state]()} ${theme.strong(title)}  ${doing}  ${theme.muted(tally)}`;
    });
  }
}

function activityOf(event: AgentEvent): Activity | undefined {
  const working = (text: string): Activity => ({ state: 'working', text });
  switch (event.type) {
    case 'turn_start':
    case 'reasoning':
      return working('Thinking');
    case 'text':
      return working('Writing');
    case 'tool_start':
      return working(describeToolCall(event));
    case 'retry':
      return working(`Retrying in ${Math.ceil(event.delayMs / 1000)} s: ${event.reason}`);
    case 'check_start':
      return working(describeCheckStart(event.check, event.isBaseline));
    case 'verdict': {
      const { status, stale } = event.verdict;
      const state = status === 'passed' && !stale ? 'passed' : 'failed';
      return { state, text: summarizeVerdict(event.verdict) };
    }
    case 'turn_end':
      if ('message' in event) return { state: 'failed', text: event.message };
      return { state: 'waiting', text: event.reason === 'cancelled' ? 'Interrupted' : 'Done' };
    default:
      return undefined;
  }
}
