import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import type { Identity } from '../../auth/provider.ts';
import { readInput } from '../../environments/inputs.ts';
import { type MergedEdit, mergeField } from '../../environments/merge-edit.ts';
import { Refusal, refuseIfStale } from '../../environments/refusal.ts';
import type { Database, Value } from '../../environments/store/database.ts';
import { headline } from '../../platform/wording.ts';
import { Denial } from '../failure.ts';
import type { Audit } from './audit.ts';
import type { AccessChanges } from './changes.ts';
import {
  type AccessChannel,
  type Actor,
  handleOf,
  holds,
  type Member,
  OWNER,
  ROLES,
} from './roles.ts';

const SELECT = `SELECT id, email, name, role, slack_user AS slackUser, joined_at AS joinedAt,
  former_emails AS formerEmails, warning FROM members`;

const invitationSchema = z.strictObject({
  email: z.string().trim().toLowerCase().max(320).pipe(z.email('expected an email address')),
  role: z.enum(ROLES).default('member'),
});

const editedFields = z.strictObject({
  role: z.enum(ROLES).optional(),
  slackUser: z
    .string()
    .trim()
    .toUpperCase()
    .regex(/^([UW][A-Z\d]{2,30})?$/, "expected one from Slack's profile, such as U012AB3CD")
    .optional(),
});

/** `was` holds the fields as the sender last read them, as in an edit of an environment. */
const editSchema = editedFields.extend({ was: editedFields.default({}) });

interface MembersContext {
  database: Database;
  audit: Audit;
  accessChanges: AccessChanges;
  /** The provider that people sign in with. */
  issuer: string;
}

export class Members {
  private readonly database: Database;
  private readonly audit: Audit;
  private readonly accessChanges: AccessChanges;
  private readonly issuer: string;

  constructor({ database, audit, accessChanges, issuer }: MembersContext) {
    this.database = database;
    this.audit = audit;
    this.accessChanges = accessChanges;
    this.issuer = issuer;
  }

  list(): Member[] {
    return this.select('ORDER BY email');
  }

  find(id: string | null | undefined): Member | undefined {
    return this.select('WHERE id = ?', id ?? null)[0];
  }

  findInSlack(user: string): Member | undefined {
    return this.select('WHERE slack_user = ?', user)[0];
  }

  /** Whether an admin can get in through the provider, with no link from the terminal. */
  hasProviderAdmin(): boolean {
    return this.select("WHERE role = 'admin' AND issuer = ?", this.issuer).length > 0;
  }

  /** Whoever can read the server's terminal is an admin, even if they were removed before. */
  admitOwner(): Member {
    const sql = `INSERT INTO members (id, name, role, joined_at) VALUES (?, 'Owner', 'admin', ?)
      ON CONFLICT DO UPDATE SET role = 'admin'`;
    this.write(() => this.database.run(sql, OWNER, Date.now()));
    return this.get(OWNER);
  }

  /** An address claims an invitation once. From then on, the subject says who someone is. */
  admit(identity: Identity, via: AccessChannel): Member {
    const { issuer, subject, name } = identity;
    const email = identity.email?.toLowerCase();
    const [known] = this.select('WHERE issuer = ? AND subject = ?', issuer, subject);
    if (known) return this.followAddress({ member: known, via }, email);

    const [listed] = this.select('WHERE email = ?', email ?? null);
    if (!listed) {
      const who = email ? `The account of ${email}` : 'An account with no verified email address';
      const hint = 'Use another account, or ask an admin of this server.';
      throw new Denial('forbidden', `${who} is not invited.`, hint);
    }
    if (this.hasJoined(listed)) {
      this.warn(listed, 'Another account with this address has tried to sign in.');
      throw new Denial(
        'forbidden',
        `${email} joined this server with another account.`,
        'If yours was made again, ask an admin to press "Invite again" on the Members page.',
      );
    }
    return this.write(() => {
      const bind = `UPDATE members SET issuer = ?, subject = ?, name = ?, joined_at = ?,
        warning = NULL WHERE id = ?`;
      this.database.run(bind, issuer, subject, name ? headline(name) : null, Date.now(), listed.id);
      this.audit.record({ member: listed, via }, 'member.join');
      return this.get(listed.id);
    });
  }

  invite(actor: Actor, input: unknown): Member {
    const { email, role } = readInput(invitationSchema, input);
    const id = randomBytes(8).toString('hex');
    return this.write(() => {
      const [listed] = this.select('WHERE email = ?', email);
      if (listed?.joinedAt) {
        const hint = 'If their account was made again, press "Invite again" in their row.';
        throw new Refusal('conflict', `${email} has joined already.`, hint);
      }
      if (listed) {
        throw new Refusal('conflict', `${email} is invited already.`, 'Change their role instead.');
      }
      this.database.run('INSERT INTO members (id, email, role) VALUES (?, ?, ?)', id, email, role);
      this.audit.record(actor, 'member.invite', email, `as ${role}`);
      return this.get(id);
    });
  }

  /** Signs them out, and lets the next account with their address take their place. */
  inviteAgain(actor: Actor, id: string): Member {
    return this.change(actor, id, (member) => {
      if (!member.email) throw new Refusal('conflict', 'The owner signs in by the admin link.');
      const unbind = `UPDATE members SET issuer = NULL, subject = NULL, joined_at = NULL,
        warning = NULL WHERE id = ?`;
      this.database.run(unbind, id);
      this.database.run('DELETE FROM credentials WHERE member = ?', id);
      this.audit.record(actor, 'member.invite', member.email, `again, as ${member.role}`);
      return this.get(id);
    });
  }

  edit(actor: Actor, id: string, input: unknown): Member {
    const edit = readInput(editSchema, input);
    return this.change(actor, id, (before) => {
      const merge = (field: 'role' | 'slackUser', subject: string): MergedEdit<string | null> => {
        const was = edit.was[field] ?? before[field];
        return mergeField(subject, { was, edited: edit[field] ?? was, now: before[field] });
      };
      const merged = [merge('role', 'their role'), merge('slackUser', 'their Slack ID')];
      refuseIfStale(merged.flatMap(({ conflicts }) => conflicts));
      const [role = null, slackUser = null] = merged.map(({ value }) => value || null);

      const other = slackUser && this.findInSlack(slackUser);
      if (other && other.id !== id) {
        throw new Refusal('conflict', `${handleOf(other)} has that Slack ID.`, 'Clear it first.');
      }
      const sql = 'UPDATE members SET role = ?, slack_user = ? WHERE id = ?';
      this.database.run(sql, role, slackUser, id);
      const changes = [
        role !== before.role && `${before.role} to ${role}`,
        slackUser !== before.slackUser && `Slack ID: ${slackUser ?? 'none'}`,
      ].filter(Boolean);
      if (changes.length > 0) {
        this.audit.record(actor, 'member.edit', handleOf(before), changes.join('; '));
      }
      return this.get(id);
    });
  }

  /** Their sessions and tokens end with them. */
  remove(actor: Actor, id: string): void {
    this.change(actor, id, (member) => {
      this.database.run('DELETE FROM members WHERE id = ?', id);
      this.audit.record(actor, 'member.remove', handleOf(member));
    });
  }

  /** A member's address follows the provider's. An invitation of the new one is theirs to claim. */
  private followAddress(actor: Actor, email: string | undefined): Member {
    const { member } = actor;
    if (!email || email === member.email) {
      this.warn(member, null);
      return { ...member, warning: null };
    }
    const [listed] = this.select('WHERE email = ?', email);
    if (listed && this.hasJoined(listed)) {
      this.warn(member, `Now signs in as ${email}, which is listed for another member.`);
      return this.get(member.id);
    }
    return this.write(() => {
      if (listed) this.database.run('DELETE FROM members WHERE id = ?', listed.id);
      const role = listed && holds(listed, member.role) ? listed.role : member.role;
      const slackUser = member.slackUser ?? listed?.slackUser ?? null;
      const former = JSON.stringify([...new Set([...member.formerEmails, member.email])]);
      const sql = `UPDATE members SET email = ?, role = ?, slack_user = ?, former_emails = ?,
        warning = NULL WHERE id = ?`;
      this.database.run(sql, email, role, slackUser, former, member.id);
      const detail = listed ? `which was invited as ${listed.role}; the role is now ${role}` : '';
      this.audit.record(actor, 'member.address', email, detail);
      return this.get(member.id);
    });
  }

  /** At this provider. After a change of provider, every address is an invitation again. */
  private hasJoined({ id }: Member): boolean {
    return this.select('WHERE id = ? AND issuer = ?', id, this.issuer).length > 0;
  }

  private warn({ id, warning }: Member, text: string | null): void {
    if (warning === text) return;
    this.write(() => this.database.run('UPDATE members SET warning = ? WHERE id = ?', text, id));
  }

  /**
   * An admin who has never signed in does not count, since the address may be mistyped. The owner
   * counts only for a change of their own: nobody else may be able to reach the server's terminal.
   */
  private change<T>(actor: Actor, id: string, work: (member: Member) => T): T {
    return this.write(() => {
      const needsProviderAdmin = actor.member.id !== OWNER && this.hasProviderAdmin();
      const result = work(this.get(id));
      const hasAdmin = needsProviderAdmin
        ? this.hasProviderAdmin()
        : this.list().some(({ role, joinedAt }) => role === 'admin' && joinedAt);
      if (hasAdmin) return result;
      const message = 'That would leave the server with no admin who can sign in.';
      throw new Refusal('conflict', message, 'First make someone who has signed in an admin.');
    });
  }

  private write<T>(work: () => T): T {
    const result = this.database.transaction(work);
    this.accessChanges.announce();
    return result;
  }

  private get(id: string): Member {
    const member = this.find(id);
    if (member) return member;
    throw new Refusal('not-found', 'There is no such member.', 'They may have been removed.');
  }

  private select(clauses: string, ...values: Value[]): Member[] {
    type Row = Omit<Member, 'formerEmails'> & { formerEmails: string };
    return this.database
      .all<Row>(`${SELECT} ${clauses}`, ...values)
      .map((row) => ({ ...row, formerEmails: JSON.parse(row.formerEmails) }));
  }
}
