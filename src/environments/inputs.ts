/** What can be asked of environments and deliveries, and within which limits. */

import * as z from 'zod';
import { BACKEND_NAMES } from '../config/sections/environments.ts';
import { imageName } from '../config/sections/sandbox.ts';
import { MAX_JOBS } from '../config/sections/workflows.ts';
import { formatSize } from '../platform/wording.ts';
import { REPO_FIELDS, type RepoField } from './merge-edit.ts';
import { Refusal } from './refusal.ts';

export const LIMITS = {
  nameLength: 64,
  repos: 20,
  commandLength: 10_000,
  pasteBytes: 512 * 1024,
  /** These two hold for all of an environment's variables together. */
  variables: 1000,
  variableBytes: 512 * 1024,
  valueBytes: 64 * 1024,
  /** Of a diff, and of one build's log. What is past it is left out, with a note. */
  textBytes: 8 * 1024 * 1024,
  pageItems: 1000,
  waitMs: 30_000,
} as const;

export const COMMAND_NAMES = ['install', 'build', 'test', 'run'] as const;

const line = (most: number): z.ZodString =>
  z
    .string()
    .trim()
    .min(1, 'it is empty')
    .max(most, `it is over the limit of ${most} characters`)
    .regex(/^\P{Cc}*$/u, 'it holds a control character');

/** It may be a folder's name, too. */
const repoName = line(LIMITS.nameLength).regex(
  /^\w[\w.-]*$/,
  'use letters, digits, dots, dashes and underscores, and start with a letter or digit',
);

const source = line(2000)
  .refine((text) => !/^-|^[\w+.-]+::/.test(text), 'expected a path or a git URL')
  .refine(
    (text) => !/^https?:\/\/[^/]*@|^[\w+]+:\/\/[^/@]*:[^/]*@/i.test(text),
    'it holds a login, which would be stored; leave that to a git credential helper or an SSH key',
  );

/** A blank one is none. */
const command = z
  .string()
  .max(LIMITS.commandLength, `it is over the limit of ${LIMITS.commandLength} characters`)
  .refine((text) => !text.includes('\0'), 'it holds a NUL character')
  .transform((text) => text.replaceAll('\r\n', '\n').trim() || undefined)
  .optional();

export const repoSchema = z.strictObject({
  /** A git URL, or an absolute path on the machine that holds the environment. */
  source,
  /** By default, the last part of the source. */
  name: repoName.optional(),
  /** By default, the source's HEAD. */
  branch: line(250).optional(),
  install: command,
  build: command,
  test: command,
  run: command,
});

export const repoAddressSchema = repoSchema.pick({ source: true, branch: true });

const repos = z
  .array(repoSchema)
  .min(1, 'name at least one')
  .max(LIMITS.repos, `the limit is ${LIMITS.repos}`);

/** The text of a `.env` file. */
const paste = z
  .string()
  .refine(
    (text) => Buffer.byteLength(text) <= LIMITS.pasteBytes,
    `the paste is over the limit of ${formatSize(LIMITS.pasteBytes)}`,
  );

/** Any text on one line, but for dots alone, which a URL cannot hold. Letter case tells none apart. */
const environmentName = line(LIMITS.nameLength).regex(/[^.]/, 'it needs more than dots');

export const newEnvironmentSchema = z.strictObject({
  name: environmentName,
  repos,
  variables: paste.optional(),
  /** By default, the `environments.backend` setting. */
  backend: z.enum(BACKEND_NAMES).optional(),
  /** What Docker and Kubernetes build on. */
  image: imageName.optional(),
});

const editedFields = z.strictObject({
  name: environmentName.optional(),
  /** Takes the place of the whole list. */
  repos: repos.optional(),
  backend: z.enum(BACKEND_NAMES).optional(),
  image: imageName.nullable().optional(),
});

/** What is left out stays as it is. */
export const environmentEditSchema = editedFields.extend({
  /**
   * Those fields as the sender last read them. What others have saved since is then kept, and the
   * edit is refused if it changes the same thing. `revision` stands for the variables, and `id`
   * finds the environment though its name has passed to another.
   */
  was: editedFields.extend({ id: line(100).optional(), revision: z.int().optional() }).default({}),
  /** Added to those that there are. */
  variables: paste.optional(),
  removeVariables: z.array(line(250)).max(LIMITS.variables).optional(),
  /** Whether a snapshot that is now stale is rebuilt at once, or by the next delivery. */
  rebuild: z.boolean().default(true),
});

const givenOptions = z.strictObject({
  jobs: z.int().min(1).max(MAX_JOBS).optional(),
  model: line(200).optional(),
  maxCost: z.number().positive('it must be more than 0').optional(),
  checks: z.boolean().optional(),
  allowOldFailures: z.boolean().optional(),
  /** Whether a worker's command gets the network when it asks. */
  network: z.boolean().optional(),
});

export const deliveryOptionsSchema = givenOptions.extend({
  checks: z.boolean().default(true),
  allowOldFailures: z.boolean().default(false),
  network: z.boolean().default(false),
});

/** Who asked. */
const by = line(320).optional();

/** The sender's own name for a request. However often they send it, it begins one delivery. */
const requestId = line(200);

/** An option that is left out stays as the earlier delivery had it. Null lifts its cost limit. */
export const retrySchema = givenOptions.extend({
  by,
  maxCost: givenOptions.shape.maxCost.nullable(),
});

export const newDeliverySchema = deliveryOptionsSchema.extend({
  environment: environmentName,
  /** Its slug, title, UUID or URL. */
  brief: line(500),
  /** Needed only where two repos have such a brief. */
  repo: repoName.optional(),
  by,
  requestId: requestId.optional(),
});

export const withdrawalSchema = z.strictObject({ by, requestId });

export const deliveryFilterSchema = z.strictObject({
  environment: environmentName.optional(),
  limit: z.int().min(1).max(LIMITS.pageItems).default(100),
});

export const pushSchema = z.strictObject({ pullRequest: z.boolean().default(false) });

export const cursorSchema = z.strictObject({
  /** The `cursor` of the page before. */
  after: z.int().min(0).optional(),
  /** How long to wait for an item when there is none yet. */
  waitMs: z.int().min(0).max(LIMITS.waitMs).default(0),
});

export const logCursorSchema = cursorSchema.extend({
  /** By default, the latest. */
  build: z.int().positive().optional(),
});

export type RepoInput = z.input<typeof repoSchema>;
export type RepoAddress = z.input<typeof repoAddressSchema>;
export type RetryInput = z.input<typeof retrySchema>;
export type Withdrawal = z.input<typeof withdrawalSchema>;
export type NewEnvironment = z.input<typeof newEnvironmentSchema>;
export type EnvironmentEdit = z.input<typeof environmentEditSchema>;
export type NewDelivery = z.input<typeof newDeliverySchema>;
export type GivenOptions = z.input<typeof givenOptions>;
export type DeliveryOptions = z.output<typeof deliveryOptionsSchema>;
export type DeliveryFilter = z.input<typeof deliveryFilterSchema>;
export type Cursor = z.input<typeof cursorSchema>;
export type LogCursor = z.input<typeof logCursorSchema>;

/** The error names the field and never repeats its value, which may be a secret. */
export function readInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
): z.output<Schema> {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const [{ path, message }] = error.issues as [z.core.$ZodIssue];
  const problem = `Cannot use ${describeField(path)}: ${message}.`;
  throw new Refusal('invalid', problem, 'Nothing was changed.');
}

/** Where a field's name in the API is not what people call it. */
const FIELD_WORDS: Record<string, string> = {
  source: 'address',
  email: 'email address',
  slackUser: 'Slack member ID',
  maxCost: 'cost limit',
  jobs: 'number of jobs',
  removeVariables: 'variables to remove',
};

/** `repos[1].name` becomes `the folder name of repo 2`. */
function describeField(path: readonly PropertyKey[]): string {
  const field = path.findLast((key) => typeof key === 'string');
  if (field === undefined) return 'the request';
  const [list, place] = path;
  if (list !== 'repos' || typeof place !== 'number') return `the ${FIELD_WORDS[field] ?? field}`;
  const words: string | undefined = REPO_FIELDS[field as RepoField];
  return `${words ? `the ${words} of ` : ''}repo ${place + 1}`;
}

/** The options of a retry. */
export function optionsFor(
  earlier: DeliveryOptions,
  { by: _, ...given }: z.output<typeof retrySchema>,
): DeliveryOptions {
  const stated = Object.entries(given).filter(([, value]) => value !== undefined);
  const options = { ...earlier, ...Object.fromEntries(stated) };
  return { ...options, maxCost: options.maxCost ?? undefined };
}
