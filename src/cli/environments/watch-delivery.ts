import { type Delivery, type Environments, isLive } from '../../environments/api.ts';
import { follow } from '../../environments/follow.ts';
import { describeDelivery } from '../../operations/reports/deliveries.ts';
import { watchShip } from '../../operations/ship/watch.ts';
import { ExitCode } from '../../platform/errors.ts';
import { answerUnattended } from '../../tools/permission/question.ts';
import { terminalDialogue } from '../terminal/dialogue.ts';
import { interruption } from '../terminal/interrupt.ts';
import { canShowLive, showLive } from '../terminal/live.ts';
import { print, printJson, warn } from '../terminal/output.ts';
import type { PlaceFlags } from './connect.ts';

/** Shows a delivery from its first event to its end. Ctrl-C cancels one that runs in this process. */
export async function watchDelivery(
  api: Environments,
  begun: Delivery,
  { json, runsHere }: PlaceFlags & { runsHere: boolean },
): Promise<void> {
  const { id, brief, environment } = begun;
  if (json) printJson({ type: 'delivery', delivery: begun, time: Date.now() });
  else print(`Delivery ${id}: ${brief.slug} in ${environment}.`);
  await showEvents(api, id, json).catch(async (error) => {
    if (!interruption.aborted) throw error;
    if (!runsHere) {
      warn(`It goes on. \`hamster deliveries cancel ${id}\` stops it.`);
      throw error;
    }
    if (isLive((await api.getDelivery(id)).status)) await api.cancelDelivery(id);
  });

  const ended = await api.getDelivery(id);
  if (json) printJson({ type: 'delivery', delivery: ended, time: Date.now() });
  else print(`\n${describeDelivery(ended)}`);
  const failure = interruption.aborted ? ExitCode.interrupted : ExitCode.failed;
  process.exitCode = ended.status === 'shipped' ? ExitCode.done : failure;
}

async function showEvents(api: Environments, id: string, json = false): Promise<void> {
  const dialogue = { ...terminalDialogue, ...(canShowLive() && { showLive }) };
  const watcher = watchShip(dialogue, answerUnattended({ yes: false }));
  try {
    for await (const event of follow((at) => api.readEvents(id, at, interruption))) {
      if (json) printJson(event);
      else if (event.type !== 'status') watcher.emit(event);
    }
  } finally {
    watcher.close();
  }
}
