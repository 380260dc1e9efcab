import type { Ask } from '../../tools/permission/question.ts';
import { EMPTY_BOARD, nextBoard } from '../../workflows/ship/board.ts';
import type { Audience } from '../../workflows/ship/reporter.ts';
import type { Dialogue, Draw } from '../dialogue.ts';
import { describeShipEvent, drawBoard } from '../reports/ship-board.ts';

/** Shows a ship: a live board where the dialogue has a screen, and else a line for each step. */
export function watchShip(dialogue: Dialogue, ask: Ask): Audience & { close(): void } {
  let board = EMPTY_BOARD;
  /** What other tasks do while a question is open must not scroll it away. */
  let heldBack: string[] | undefined;
  const draw: Draw = (size) => drawBoard(board, Date.now(), size);
  return {
    emit(event) {
      board = nextBoard(board, event);
      if (event.type === 'start') dialogue.showLive?.(draw);
      const line = describeShipEvent(event, board, dialogue.showLive !== undefined);
      if (line && heldBack) heldBack.push(line);
      else if (line) dialogue.say(line);
    },
    async ask(question, signal) {
      dialogue.showLive?.(undefined);
      heldBack = [];
      try {
        return await ask(question, signal);
      } finally {
        for (const line of heldBack) dialogue.say(line);
        heldBack = undefined;
        dialogue.showLive?.(draw);
      }
    },
    close: () => dialogue.showLive?.(undefined),
  };
}
