/** What each role may do to environments, for the page, the command line, MCP and Slack alike. */

import fs from 'node:fs';
import { isAbsolute, sep } from 'node:path';
import type { Delivery, Environments } from '../../environments/api.ts';
import {
  type DeliveryOptions,
  environmentEditSchema,
  newDeliverySchema,
  newEnvironmentSchema,
  optionsFor,
  readInput,
  repoAddressSchema,
  retrySchema,
} from '../../environments/inputs.ts';
import { Refusal } from '../../environments/refusal.ts';
import { count, listSome } from '../../platform/wording.ts';
import { Denial } from '../failure.ts';
import type { Team } from '../team.ts';
import { type Actor, controls, handleOf, holds, type Member, type MemberRole } from './roles.ts';

export type MemberView = Omit<Environments, 'close'>;

export function requireRole(member: Member, role: MemberRole, deed = 'do that'): void {
  if (holds(member, role)) return;
  const who = role === 'admin' ? 'an admin' : 'a Creator or an admin';
  throw new Denial('forbidden', `Only ${who} may ${deed}.`, 'An admin can change your role.');
}

/** `lost` aborts when they lose their access, which ends any read that is waiting. */
export function actingAs(team: Team, actor: Actor, lost?: AbortSignal): MemberView {
  const { environments: all } = team;
  const orLost = (signal: AbortSignal | undefined): AbortSignal =>
    AbortSignal.any([signal, lost].filter((each) => each !== undefined));
  return {
    listEnvironments: () => all.listEnvironments(),
    getEnvironment: (name) => all.getEnvironment(name),
    refreshEnvironment: (name) => all.refreshEnvironment(name),
    readLog: (name, cursor, signal) => all.readLog(name, cursor, orLost(signal)),
    listBriefs: (name) => all.listBriefs(name),
    readEvents: (id, cursor, signal) => all.readEvents(id, cursor, orLost(signal)),
    diffDelivery: (id) => all.diffDelivery(id),
    readChanges: (cursor, signal) => all.readChanges(cursor, orLost(signal)),
    ...configuring(team, actor),
    ...delivering(team, actor),
  };
}

function configuring(
  { environments: all, audit, settings }: Team,
  actor: Actor,
): Pick<MemberView, `${'create' | 'edit' | 'reset' | 'delete'}Environment` | 'suggestCommands'> {
  const { member } = actor;
  const { repoFolders } = settings.server;
  const sourcesOf = (repos: { source: string }[] = []): string[] =>
    repos.map(({ source }) => source);

  return {
    async createEnvironment(input) {
      requireRole(member, 'creator', 'create an environment');
      const sources = sourcesOf(readInput(newEnvironmentSchema, input).repos);
      requireSources(member, sources, repoFolders);
      const saved = await all.createEnvironment(input);
      const detail = `${listSome(sources)}; ${count(saved.keys.length, 'variable')}`;
      audit.record(actor, 'environment.create', saved.environment.name, detail);
      return saved;
    },
    async suggestCommands(repo, signal) {
      requireRole(member, 'creator', 'look into a repo');
      requireSources(member, [readInput(repoAddressSchema, repo).source], repoFolders);
      return all.suggestCommands(repo, signal);
    },
    async editEnvironment(name, edit) {
      requireRole(member, 'creator', 'edit an environment');
      const { repos, was } = readInput(environmentEditSchema, edit);
      const known = (await all.listEnvironments()).find(({ id }) => id === was.id);
      const before = known ?? (await all.getEnvironment(name));
      const added = sourcesOf(repos).filter((source) => !sourcesOf(before.repos).includes(source));
      requireSources(member, added, repoFolders);

      const saved = await all.editEnvironment(name, {
        ...edit,
        was: { id: before.id, ...edit.was },
      });
      const detail = saved.changes.join('; ');
      if (detail) audit.record(actor, 'environment.edit', before.name, detail);
      return saved;
    },
    async resetEnvironment(name) {
      requireRole(member, 'creator', 'reset an environment');
      const environment = await all.resetEnvironment(name);
      audit.record(actor, 'environment.reset', environment.name);
      return environment;
    },
    async deleteEnvironment(name) {
      requireRole(member, 'creator', 'delete an environment');
      const environment = await all.getEnvironment(name);
      await all.deleteEnvironment(name);
      audit.record(actor, 'environment.delete', environment.name);
    },
  };
}

function delivering(
  { environments: all, audit, tickets, origin, settings }: Team,
  actor: Actor,
): Pick<
  MemberView,
  'deliver' | 'listDeliveries' | `${'get' | 'withdraw' | 'cancel' | 'retry' | 'push'}Delivery`
> {
  const { member } = actor;
  const by = handleOf(member);

  const shown = (delivery: Delivery): Delivery => {
    const base = `${origin}/git/${delivery.id}/${tickets.issue(member.id, delivery.id)}`;
    const served = <Branch extends { repo: string }>(branches: Branch[]): Branch[] =>
      branches.map((branch) => ({ ...branch, mirror: `${base}/${branch.repo}` }));
    return {
      ...delivery,
      branches: served(delivery.branches),
      unlanded: served(delivery.unlanded),
    };
  };
  const recorded = (deed: 'start' | 'cancel' | 'retry' | 'push', delivery: Delivery): Delivery => {
    const { id, brief, environment, options } = delivery;
    const begins = deed === 'start' || deed === 'retry';
    // A request that was sent twice has acted once.
    if (deed !== 'push' && audit.has(`delivery.${deed}`, id)) return shown(delivery);
    const detail = [
      `${brief.slug} into ${environment}`,
      ...(begins ? describeOptions(options) : []),
    ];
    audit.record(actor, `delivery.${deed}`, id, detail.join('; '));
    return shown(delivery);
  };
  const controlled = async (id: string, deed: string): Promise<Delivery> => {
    const delivery = await all.getDelivery(id);
    if (!controls(member, delivery)) requireRole(member, 'creator', `${deed} another's delivery`);
    return delivery;
  };
  const requireOpen = async (environment: string, options: DeliveryOptions): Promise<void> => {
    // With the network, a command could send the environment's variables away.
    if (options.network) requireRole(member, 'creator', 'give a delivery the network');
    const { maxCost: most = Infinity } = settings;
    if ((options.maxCost ?? 0) > most) {
      requireRole(member, 'creator', `let a delivery cost more than $${most}`);
    }
    const { name, status } = await all.getEnvironment(environment);
    if (status === 'active' || holds(member, 'creator')) return;
    const hint = status === 'needs_action' ? 'Ask a Creator to fix it.' : 'Wait for its build.';
    throw new Refusal('conflict', `The environment ${name} is not Active.`, hint);
  };

  return {
    listDeliveries: async (filter) => (await all.listDeliveries(filter)).map(shown),
    getDelivery: async (id) => shown(await all.getDelivery(id)),
    async deliver(input) {
      const { environment, ...options } = readInput(newDeliverySchema, input);
      await requireOpen(environment, options);
      return recorded('start', await all.deliver({ ...input, by }));
    },
    async withdrawDelivery({ requestId }) {
      const { delivery } = await all.withdrawDelivery({ requestId, by });
      if (delivery?.status === 'cancelled') return { delivery: recorded('cancel', delivery) };
      return { delivery: delivery && shown(delivery) };
    },
    async cancelDelivery(id) {
      return recorded('cancel', await all.cancelDelivery((await controlled(id, 'cancel')).id));
    },
    async retryDelivery(id, input = {}) {
      const earlier = await controlled(id, 'retry');
      await requireOpen(
        earlier.environment,
        optionsFor(earlier.options, readInput(retrySchema, input)),
      );
      return recorded('retry', await all.retryDelivery(earlier.id, { ...input, by }));
    },
    async pushDelivery(id, input) {
      return recorded('push', await all.pushDelivery((await controlled(id, 'push')).id, input));
    },
  };
}

/** Those that loosen a guard. */
function describeOptions({
  checks,
  allowOldFailures,
  network,
  maxCost,
}: DeliveryOptions): string[] {
  return [
    !checks && 'without the checks',
    allowOldFailures && 'old failures allowed',
    network && 'with the network',
    maxCost !== undefined && `up to $${maxCost}`,
  ].filter((words) => words !== false);
}

// A path is read with the server's own rights, so it could name any repo on that machine.

/** A URL, or git's short form for SSH, whose host cannot be taken for a drive letter. */
const REMOTE = /^(https?|ssh|git):\/\/|^([\w.-]+@)?\w[\w.-]+:(?!\/\/|:)/;

function requireSources(member: Member, sources: string[], folders: string[]): void {
  if (holds(member, 'admin')) return;
  if (sources.every((source) => REMOTE.test(source) || isInside(source, folders))) return;
  const allowed = folders.length > 0 ? `, or a path inside ${folders.join(' or ')}` : '';
  throw new Denial(
    'forbidden',
    "Only an admin may name that place on the server's own disk.",
    `Give a git URL${allowed}.`,
  );
}

function isInside(source: string, folders: string[]): boolean {
  const real = isAbsolute(source) ? realPath(source) : undefined;
  return folders.map(realPath).some((folder) => folder && real?.startsWith(folder + sep));
}

/** Every failure looks the same, so that the answer tells nothing of what the disk holds. */
function realPath(path: string): string | undefined {
  try {
    return fs.realpathSync.native(path);
  } catch {
    return undefined;
  }
}
