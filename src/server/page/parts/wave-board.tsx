import type { DeliveryEvent } from '../../../environments/api.ts';
import type { Row } from '../../../workflows/ship/board.ts';
import { EMPTY_BOARD, nextBoard } from '../../../workflows/ship/board.ts';
import { durationOf, stepText } from '../wording.ts';
import { Pill, Prose, type View } from './basics.tsx';

export function WaveBoard({ events, isLive }: { events: DeliveryEvent[]; isLive: boolean }): View {
  const board = events.filter((event) => event.type !== 'status').reduce(nextBoard, EMPTY_BOARD);
  const waves = [...new Set(board.rows.map(({ wave }) => wave))];
  const unbegun = isLive ? 'Starting the sandbox…' : 'No task was begun.';
  return (
    <section aria-label="Waves">
      <h2>Waves</h2>
      <div class="waves">
        {waves.map((wave) => (
          <div class="wave">
            <h3>Wave {wave}</h3>
            <ul>
              {board.rows
                .filter((row) => row.wave === wave)
                .map((row) => (
                  <Task key={row.id} row={row} isLive={isLive} />
                ))}
            </ul>
          </div>
        ))}
      </div>
      <p class="hint">{(isLive && stepText(board.step)) || (waves.length === 0 ? unbegun : '')}</p>
    </section>
  );
}

function Task({ row, isLive }: { row: Row; isLive: boolean }): View {
  const { id, title, state, step, startedAt, endedAt } = row;
  const wasCutOff = !isLive && state !== 'done' && state !== 'blocked';
  const took = startedAt && endedAt ? durationOf(endedAt - startedAt) : '';
  const remark = wasCutOff ? '' : stepText(step) || took;
  return (
    <li class="card task">
      <div class="spread">
        <code class="quiet">{id}</code>
        <Pill status={wasCutOff ? 'unfinished' : state} />
      </div>
      <strong>{title}</strong>
      <p class="hint">{remark ? <Prose text={remark} /> : ''}</p>
    </li>
  );
}
