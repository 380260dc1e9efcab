/** All that Hamster and its guest in a container can ask of each other. */

import * as z from 'zod';
import { assistantMessageSchema } from '../../../agent/conversation-records.ts';
import { DISPLAY_ID } from '../../../briefs/brief.ts';
import { EFFORTS } from '../../../config/providers.ts';
import type { SettingsInput } from '../../../config/settings.ts';
import type { ModelEvent, Pricing, Reply } from '../../../model/model.ts';
import type { BuildRequest, DeliveryRequest } from '../../backend.ts';
import { eventSchema, reportSchema } from './events.ts';
import type { LinkMethod } from './link.ts';

function method<Params, Result>(
  name: string,
  params: z.ZodType<Params>,
  result: z.ZodType<Result>,
): LinkMethod<Params, Result> {
  return { name, params, result };
}

/** What Hamster says needs no check: it sent the guest's code, too. */
const trusted = <T>(): z.ZodType<T> => z.custom<T>();
const nothing = z.void();

export interface Preparation {
  settings: SettingsInput;
  /** Whether the container has a snapshot, whose objects need not be sent. */
  isBuilt: boolean;
  repos: { name: string; shallow: string | undefined }[];
  /** Those of git's variables that say who commits. */
  identity: Record<string, string>;
}

export type GuestBuild = Omit<BuildRequest, 'signal' | 'log'> & {
  /** By repo, as input for `git update-ref --stdin`. */
  tags: Record<string, string>;
};
export type GuestDelivery = Omit<DeliveryRequest, 'signal' | 'emit'>;

export const PREPARE = method('prepare', trusted<Preparation>(), nothing);
export const BUILD = method('build', trusted<GuestBuild>(), nothing);
export const DELIVER = method('deliver', trusted<GuestDelivery>(), reportSchema);

/** In both directions: a piece of a git pack, in base64. */
export const PACK = method(
  'pack',
  z.object({ repo: z.string(), data: z.string(), isLast: z.boolean() }),
  nothing,
);

export const READY = method('ready', nothing, nothing);
export const EMIT = method('emit', eventSchema, nothing);
export const LOG = method(
  'log',
  z.object({ text: z.string(), stream: z.enum(['stdout', 'stderr']).optional() }),
  nothing,
);
/** With a `task`, it moves the branch of that task's unlanded work. */
export const ADVANCE = method(
  'advance',
  z.object({
    repo: z.string(),
    tip: z.hex().min(40).max(64),
    task: z.string().regex(DISPLAY_ID).optional(),
  }),
  nothing,
);

const anyString = z.string();
const message = z.discriminatedUnion('role', [
  z.object({
    role: z.literal('user'),
    text: anyString,
    images: z.array(anyString.startsWith('data:')).optional(),
  }),
  z.object({ role: z.literal('tool'), text: anyString, callId: anyString }),
  assistantMessageSchema,
]);

/** With no `model`, the one that the settings name. */
const chosen = z.object({ model: anyString.optional() });

export const MODEL_ID = method('model-id', chosen, anyString);
export const CONTEXT_SIZE = method('context-size', chosen, z.number().optional());
export const OUTPUT_LIMIT = method('output-limit', chosen, z.number().optional());
export const PRICING = method('pricing', chosen, trusted<Pricing>());
export const COMPLETE = method(
  'complete',
  chosen.extend({
    /** What this request's events are sent with. */
    serial: z.int(),
    system: anyString,
    messages: z.array(message),
    tools: z.array(
      z.object({
        name: anyString,
        description: anyString,
        parameters: z.record(anyString, z.unknown()),
      }),
    ),
    conversationId: anyString,
    maxOutputTokens: z.int().positive().optional(),
    mostAttempts: z.int().positive().optional(),
    effort: z.enum(EFFORTS).optional(),
  }),
  trusted<{ reply: Reply; id: string }>(),
);
export const MODEL_EVENT = method(
  'model-event',
  trusted<{ serial: number; event: ModelEvent }>(),
  nothing,
);

// Where things are in a container. A snapshot's image has `snapshot` and `home` only.

const ROOT = '/hamster';

export const PLACES = {
  root: ROOT,
  snapshot: `${ROOT}/snapshot`,
  home: `${ROOT}/home`,
  program: `${ROOT}/program`,
  scratch: `${ROOT}/scratch`,
} as const;

/** The user and group of a delivery. A build runs as root, and leaves its files to them. */
export const GUEST_ID = 1000;
