/** The progress of a ship, computed from its events. The server's page runs this in a browser. */

import { addUsage, NO_USAGE } from '../../agent/usage.ts';
import type { Usage } from '../../model/model.ts';
import type { ShipEvent, ShipStep, TaskName, TaskState } from './events.ts';

export interface BoardRow extends TaskName {
  wave: number;
  state: TaskState;
  /** For a blocked task, the reason. */
  step: ShipStep | undefined;
  startedAt: number | undefined;
  endedAt: number | undefined;
  usage: Usage;
}

export interface ShipBoard {
  branch: string;
  wave: number | undefined;
  rows: BoardRow[];
  /** What the ship is doing outside any task. */
  step: ShipStep | undefined;
  usage: Usage;
}

export const EMPTY_BOARD: ShipBoard = {
  branch: '',
  wave: undefined,
  rows: [],
  step: undefined,
  usage: NO_USAGE,
};

export function nextBoard(board: ShipBoard, event: ShipEvent): ShipBoard {
  const withRow = (
    id: string | undefined,
    change: (row: BoardRow) => Partial<BoardRow>,
  ): ShipBoard => ({
    ...board,
    rows: board.rows.map((row) => (row.id === id ? { ...row, ...change(row) } : row)),
  });

  switch (event.type) {
    case 'start': {
      const rows = event.waves.flatMap(({ number, tasks }) =>
        tasks.map((task) => waitingRow(task, number)),
      );
      return { ...board, branch: event.branch, rows };
    }
    case 'wave':
      return { ...board, wave: event.number, step: undefined };
    case 'task': {
      const { state, reason, time } = event;
      const endedAt = state === 'done' || state === 'blocked' ? time : undefined;
      return withRow(event.task, ({ startedAt }) => ({
        state,
        step: reason,
        startedAt: startedAt ?? (endedAt ? undefined : time),
        endedAt,
      }));
    }
    case 'step': {
      const { task, step } = event;
      return task === undefined ? { ...board, step } : withRow(task, () => ({ step }));
    }
    case 'usage': {
      const charged = withRow(event.task, ({ usage }) => ({ usage: addUsage(usage, event.usage) }));
      return { ...charged, usage: addUsage(board.usage, event.usage) };
    }
    case 'report':
      return { ...board, step: undefined };
    case 'commit':
    case 'review':
    case 'notice':
      return board;
  }
}

function waitingRow(task: TaskName, wave: number): BoardRow {
  const unbegun = { step: undefined, startedAt: undefined, endedAt: undefined, usage: NO_USAGE };
  return { ...task, wave, state: 'waiting', ...unbegun };
}
