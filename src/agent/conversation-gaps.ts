/** Makes a conversation that has lost records one that a model's endpoint accepts. */

import type { ConversationRecord } from './conversation-records.ts';

const GAP = '[A part of this conversation is missing here, since its file was damaged.]';
const LOST_RESULT = 'The result of this call was lost.';

/** A gap is undefined. */
type Gapped = (ConversationRecord | undefined)[];

/** The first `older` records were written before the gaps were found. */
export function closeGaps(records: Gapped, older: number): ConversationRecord[] {
  const firstGap = records.indexOf(undefined);
  // A compaction names messages by their places, which have moved.
  const isMisplaced = (record: Gapped[number], index: number): boolean =>
    record?.type === 'compaction' && index > firstGap && index < older;
  return pairCalls(records.filter((record, index) => !isMisplaced(record, index)));
}

/** Gives each call a result, drops results whose call is lost, and marks each gap with a note. */
function pairCalls(records: Gapped): ConversationRecord[] {
  const mended: ConversationRecord[] = [];
  let openCalls: string[] = [];
  let isInGap = false;

  const closeGap = (): void => {
    if (!isInGap) return;
    for (const callId of openCalls.splice(0)) {
      mended.push({ type: 'message', message: { role: 'tool', callId, text: LOST_RESULT } });
    }
    mended.push({ type: 'message', message: { role: 'user', text: GAP }, typed: GAP });
    isInGap = false;
  };

  const take = (record: ConversationRecord): void => {
    const message = record.type === 'message' ? record.message : undefined;
    if (message?.role === 'tool') {
      if (isInGap && !openCalls.includes(message.callId)) return;
      openCalls = openCalls.filter((id) => id !== message.callId);
    } else if (message || record.type === 'turn' || record.type === 'compaction') {
      closeGap();
    }
    if (message?.role === 'assistant') openCalls = message.toolCalls.map(({ id }) => id);
    mended.push(record);
  };

  for (const record of records) {
    if (record) take(record);
    else isInGap = true;
  }
  closeGap();
  return mended;
}
