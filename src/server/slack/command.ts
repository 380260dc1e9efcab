import { describeError, HamsterError } from '../../platform/errors.ts';
import { count, listSome } from '../../platform/wording.ts';
import { actingAs } from '../access/acting-as.ts';
import type { Member } from '../access/roles.ts';
import type { Team } from '../team.ts';
import { type Origin, reply } from './post.ts';
import { oweReport, reportAtEnd } from './reports.ts';
import { describeStart, parseRequest, plain } from './wording.ts';

const MOST_BRIEFS = 30;

export interface Command {
  /** As the team named it, such as `/hamster`. */
  name: string;
  text: string;
  member: Member;
  origin: Origin;
}

/** Runs after Slack has had its answer: a fetch alone can outlast the three seconds it allows. */
export async function runCommand(team: Team, command: Command): Promise<void> {
  try {
    await carryOut(team, command);
  } catch (error) {
    const isExpected = error instanceof HamsterError;
    if (!isExpected) team.log(`A Slack command failed: ${describeError(error)}`);
    const text = isExpected ? describeError(error) : 'The server failed. Its output says why.';
    await reply(team, command.origin, 'ephemeral', plain(text));
  }
}

async function carryOut(team: Team, { name, text, member, origin }: Command): Promise<void> {
  const environments = actingAs(team, { member, via: 'slack' });
  const names = (await environments.listEnvironments()).map((environment) => environment.name);
  const request = parseRequest(text, names);
  const tell = async (lines: string[]): Promise<void> =>
    void (await reply(team, origin, 'ephemeral', plain(lines.join('\n'))));

  switch (request.type) {
    case 'help':
      return tell([
        `\`${name} deliver BRIEF into ENVIRONMENT\` delivers a brief, and reports back here.`,
        `\`${name} briefs ENVIRONMENT\` lists the briefs.`,
        `Environments: ${listSome(names, 20) || 'none yet'}.`,
      ]);
    case 'briefs': {
      const briefs = await environments.listBriefs(request.environment);
      const ready = briefs.filter(({ obstacle }) => !obstacle);
      const lines = ready
        .slice(0, MOST_BRIEFS)
        .map(
          ({ slug, title, delivery }) =>
            `• ${slug}: ${title}${delivery ? ` (${delivery.status})` : ''}`,
        );
      return tell([`${count(ready.length, 'brief')} can be delivered.`, ...lines]);
    }
    case 'deliver': {
      const { brief, environment } = request;
      const delivery = await environments.deliver({ brief, environment });
      oweReport(team, delivery.id, origin);
      await reply(team, origin, 'in_channel', describeStart(delivery, origin.user, team.origin));
      return reportAtEnd(team, delivery.id, origin);
    }
  }
}
