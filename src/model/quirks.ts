/**
 * Quirks that a refusal shows. The table of providers cannot know what is behind a proxy, or what
 * each of a provider's models takes.
 */

import { isDeepStrictEqual } from 'node:util';
import {
  EFFORTS,
  type Effort,
  NINE_CHARACTERS,
  PROVIDERS,
  type Quirks,
  STAND_IN_SIGNATURE,
} from '../config/providers.ts';
import type { Settings } from '../config/settings.ts';
import { type Endpoint, speaksOpenRouter } from './endpoint.ts';

const QUIRKS_BY_WORDING: [RegExp, Quirks][] = [
  [/use .max_completion_tokens/i, { outputLimitField: 'max_completion_tokens' }],
  [/stream_options/, { refusesStreamOptions: true }],
  [/reasoning\.summary|reasoning summaries/i, { refusesSummaries: true }],
  [/encrypted content is not supported/i, { refusesEncryptedReasoning: true }],
  [/adaptive.{0,40}not supported|tag 'adaptive'/i, { needsThinkingBudget: true }],
  [/tool.call ids? (was|should|must)|tool_(use|calls\[\d+\])\.id\b/i, { callIds: NINE_CHARACTERS }],
  [/roles must alternate|role 'user' after role 'tool'/i, { needsAlternatingRoles: true }],
  [
    /missing.{0,10}reasoning_content|reasoning_content.{0,60}(passed back|is missing)/i,
    { messageDefaults: { reasoning_content: '' } },
  ],
  [/missing a .?thought_signature/i, { callDefaults: STAND_IN_SIGNATURE }],
  [/function_declarations/, { needsPlainSchemas: true }],
];

const BLAMES_EFFORT =
  /effort|thinking[._ ](type|level|budget)|not support (thinking|reasoning)|reasoning is mandatory|think value/i;

/** What the table of providers says of one model. */
export function knownQuirks(endpoint: Endpoint, modelId: string, { dialect }: Settings): Quirks {
  const isRouted = speaksOpenRouter(endpoint, modelId, dialect);
  const provider = isRouted
    ? PROVIDERS.find(({ name }) => name === 'openrouter')
    : endpoint.provider;
  const own = provider?.modelQuirks?.filter(([ids]) => ids.test(modelId)) ?? [];
  return Object.assign({}, provider?.quirks, ...own.map(([, quirks]) => quirks));
}

/** The quirks with which a request that was refused in these words may pass, if they are new. */
export function learnQuirks(refusal: string, quirks: Quirks, effort?: Effort): Quirks | undefined {
  const candidates = QUIRKS_BY_WORDING.filter(([wording]) => wording.test(refusal)).map(
    ([, shown]) => ({ ...quirks, ...shown }),
  );
  if (effort && BLAMES_EFFORT.test(refusal)) {
    // The refusal often lists the efforts that the model does take.
    const isNamed = (each: Effort): boolean => new RegExp(`\\b${each}\\b`).test(refusal);
    const efforts = (quirks.efforts ?? EFFORTS).filter((each) => each !== effort && isNamed(each));
    candidates.push({ ...quirks, efforts });
  }
  return candidates.find((candidate) => !isDeepStrictEqual(candidate, quirks));
}

/** The nearest effort that is taken. A wish for some reasoning never becomes none. */
export function nearestEffort(
  wanted: Effort | undefined,
  { efforts = EFFORTS }: Quirks,
): Effort | undefined {
  if (wanted === undefined) return undefined;
  const gap = (effort: Effort): number =>
    Math.abs(EFFORTS.indexOf(effort) - EFFORTS.indexOf(wanted));
  const usable = efforts.filter((effort) => effort !== 'none' || wanted === 'none');
  // Of two that are as near, `medium` takes the higher, and `xhigh` the cheaper.
  return (wanted === 'xhigh' ? usable : usable.reverse()).sort((a, b) => gap(a) - gap(b))[0];
}
