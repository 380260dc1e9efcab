import type { ContextUse } from '../../agent/context/report.ts';
import { formatCost } from '../../agent/usage.ts';
import type { Effort } from '../../config/providers.ts';
import type { Mode } from '../../config/sections/agent.ts';
import { printableLine } from '../../platform/printable.ts';
import type { Isolation } from '../../sandbox/sandbox-api.ts';
import { pack } from '../text.ts';
import { theme } from '../theme.ts';

export interface Status {
  model: string;
  effort?: Effort | undefined;
  mode: Mode;
  isolation: Pick<Isolation, 'runner' | 'isJail'> | 'unknown' | 'broken';
  pending: number;
  context: ContextUse;
  /** Undefined when it is not known. */
  cost: number | undefined;
  isEstimate?: true;
}

const NEARLY_FULL = 0.8;

/** Nothing is ever left out: a narrow window gets another row. */
export function statusLines(status: Status, width: number): string[] {
  const { model, effort, mode, pending, context } = status;
  const phrases = [
    theme.muted(printableLine(model.slice(model.lastIndexOf('/') + 1))),
    ...(effort ? [theme.muted(`effort ${effort}`)] : []),
    (mode === 'draft' ? theme.muted : theme.accent)(`${mode} mode`),
    describeIsolation(status),
    (pending > 0 ? theme.accent : theme.muted)(`${pending.toLocaleString('en-US')} pending`),
    describeContext(context),
    theme.muted(formatCost(status) ?? '$?'),
  ];
  return pack(phrases, theme.muted(' · '), width);
}

function describeIsolation({ isolation }: Status): string {
  if (isolation === 'unknown') return theme.muted('…');
  if (isolation === 'broken') return theme.error('no runner');
  return isolation.isJail ? theme.muted(isolation.runner) : theme.warning('no jail');
}

function describeContext({ tokens, size }: ContextUse): string {
  if (tokens > 0 && !size) return theme.muted(`${Math.ceil(tokens / 1000)}k ctx`);
  const share = tokens / (size ?? 1);
  return (share >= NEARLY_FULL ? theme.warning : theme.muted)(`${Math.ceil(share * 100)}% ctx`);
}
