/** Who is who on a server. The page shares this file, so it imports nothing. */

/** From the least. Each may do all that those before it may. */
export const ROLES = ['member', 'creator', 'admin'] as const;
export type MemberRole = (typeof ROLES)[number];

export interface Member {
  id: string;
  /** As invited, or as the provider has given it since. The owner, who came in by the admin link, has none. */
  email: string | null;
  /** Their earlier deliveries bear these. */
  formerEmails: string[];
  name: string | null;
  role: MemberRole;
  slackUser: string | null;
  /** Null until their first sign-in. */
  joinedAt: number | null;
  /** For admins: something about their sign-in that may need mending. */
  warning: string | null;
}

export type AccessChannel = 'web' | 'cli' | 'mcp' | 'slack';

export interface Actor {
  member: Member;
  via: AccessChannel;
}

export const OWNER = 'owner';

export const NOT_SIGNED_IN = 'You are not signed in.';

/** The header in which a page gives the id of the member whom it shows. */
export const SHOWN_MEMBER = 'hamster-member';

export function holds(member: Member, role: MemberRole): boolean {
  return ROLES.indexOf(member.role) >= ROLES.indexOf(role);
}

/** How deliveries and the audit log name someone. */
export function handleOf(member: Member): string {
  return member.email ?? OWNER;
}

/** Whether they may cancel, retry or push it. */
export function controls(member: Member, delivery: { by: string | null }): boolean {
  const handles = [handleOf(member), ...member.formerEmails];
  return holds(member, 'creator') || handles.some((handle) => handle === delivery.by);
}
