/** What each role may do to environments, for the page, the command line, MCP and Slack alike. */

import type { Delivery, Environments } from '../../environments/api.ts';
import {
  type DeliveryOptions,
  environmentEditSchema,
  newDeliverySchema,
  newEnvironmentSchema,
  readInput,
} from '../../environments/inputs.ts';
import { Refusal } from '../../environments/refusal.ts';
import { count, listSome } from '../../platform/wording.ts';
import { Denial } from '../failure.ts';
import type { Team } from '../team.ts';
import { type Actor, controls, handleOf, holds, type Member, type Role } from './roles.ts';
import { requireSources } from './sources.ts';

export type MemberView = Omit<Environments, 'close'>;

export function requireRole(member: Member, role: Role, deed = 'do that'): void {
  if (holds(member, role)) return;
  const who = role === 'admin' ? 'an admin' : 'a Creator or an admin';
  throw new Denial('forbidden', `Only ${who} may ${deed}.`, 'An admin can change your role.');
}

export function actingAs(team: Team, actor: Actor): MemberView {
  const { environments: all } = team;
  return {
    listEnvironments: () => all.listEnvironments(),
    getEnvironment: (name) => all.getEnvironment(name),
    refreshEnvironment: (name) => all.refreshEnvironment(name),
    readLog: (name, cursor, signal) => all.readLog(name, cursor, signal),
    listBriefs: (name) => all.listBriefs(name),
    readEvents: (id, cursor, signal) => all.readEvents(id, cursor, signal),
    diffDelivery: (id) => all.diffDelivery(id),
    readChanges: (cursor, signal) => all.readChanges(cursor, signal),
    ...configuring(team, actor),
    ...delivering(team, actor),
  };
}

function configuring(
  { environments: all, audit, settings }: Team,
  actor: Actor,
): Pick<MemberView, `${'create' | 'edit' | 'reset' | 'delete'}Environment`> {
  const { member } = actor;
  const { repoFolders } = settings.server;
  const sourcesOf = (repos: { source: string }[] = []): string[] =>
    repos.map(({ source }) => source);
  const listed = (verb: string, names: string[] = []): string[] =>
    names.length > 0 ? [`${verb} ${listSome(names, 20)}`] : [];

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
    async editEnvironment(name, edit) {
      requireRole(member, 'creator', 'edit an environment');
      const { repos, removeVariables } = readInput(environmentEditSchema, edit);
      const before = await all.getEnvironment(name);
      const added = sourcesOf(repos).filter((source) => !sourcesOf(before.repos).includes(source));
      requireSources(member, added, repoFolders);

      const saved = await all.editEnvironment(name, edit);
      const changed = (['name', 'repos', 'backend', 'image'] as const).filter(
        (field) => JSON.stringify(before[field]) !== JSON.stringify(saved.environment[field]),
      );
      const detail = [
        ...listed('changed', changed),
        ...listed('added', added),
        ...listed('set', saved.keys),
        ...listed('removed', removeVariables),
      ];
      audit.record(actor, 'environment.edit', before.name, detail.join('; '));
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
  'deliver' | 'listDeliveries' | `${'get' | 'cancel' | 'retry' | 'push'}Delivery`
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
    const { id, brief, environment } = delivery;
    audit.record(actor, `delivery.${deed}`, id, `${brief.slug} into ${environment}`);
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
    async cancelDelivery(id) {
      return recorded('cancel', await all.cancelDelivery((await controlled(id, 'cancel')).id));
    },
    async retryDelivery(id) {
      const earlier = await controlled(id, 'retry');
      await requireOpen(earlier.environment, earlier.options);
      return recorded('retry', await all.retryDelivery(earlier.id, { by }));
    },
    async pushDelivery(id, input) {
      return recorded('push', await all.pushDelivery((await controlled(id, 'push')).id, input));
    },
  };
}
