import type { SessionModeState } from '@agentclientprotocol/sdk';
import { MODE_MEANING } from '../../commands/mode.ts';
import { MODES } from '../../config/modes.ts';
import type { Mode } from '../../config/sections/agent.ts';
import { UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';

const NAMES: Record<Mode, string> = { draft: 'Draft', ask: 'Ask', plan: 'Plan' };

export function modeState(currentModeId: Mode): SessionModeState {
  const availableModes = MODES.map((id) => ({
    id,
    name: NAMES[id],
    description: MODE_MEANING[id],
  }));
  return { currentModeId, availableModes };
}

export function readMode(id: string): Mode {
  const mode = MODES.find((known) => known === id);
  if (mode) return mode;
  throw new UsageError(`There is no mode "${headline(id)}".`, `The modes are ${MODES.join(', ')}.`);
}
