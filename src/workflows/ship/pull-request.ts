/** A ship's pull request: publishing it, and its description. */

import { isCritical } from '../code-review/finding.ts';
import {
  type PullRequest,
  type PushDestination,
  pushBranch,
  submitPullRequest,
} from '../pull-request.ts';
import type { ShipReport } from './events.ts';

/** When the description is updated, what people have written outside these marks is kept. */
const [START, END] = ['<!-- hamster ship -->', '<!-- /hamster ship -->'];
const RESOLUTIONS = '## Plan issues resolved';

/** Pushes the branch, and opens or updates its pull request. Call it only after the user's yes. */
export async function publish(
  root: string,
  report: ShipReport,
  to: PushDestination,
): Promise<PullRequest> {
  const { branch, tip, brief } = report;
  const hint = `The commits are safe here. Fix the cause, then run \`hamster resume ${brief.slug} --pr\`.`;
  await pushBranch(root, { remote: to.remote, branch, tip }, { place: to.remote, hint });
  return openPullRequest(root, report, to);
}

/** Opens or updates the pull request of a branch that has been pushed. */
export function openPullRequest(
  root: string,
  report: ShipReport,
  to: PushDestination,
): Promise<PullRequest> {
  const { branch, brief } = report;
  const body = (earlier?: string): string => pullRequestBody(report, earlier);
  return submitPullRequest(
    root,
    { branch, title: brief.title, isDraft: isUnready(report), body },
    to,
  );
}

/**
 * Whether the branch is not ready to merge: something is unbuilt, unchecked or known to be wrong.
 */
function isUnready({ outcome, reviews }: ShipReport): boolean {
  return outcome !== 'shipped' || reviews.some(({ findings }) => findings.some(isCritical));
}

/**
 * The resolutions in `earlier` are kept, since the commits that held them may have been squashed.
 */
function pullRequestBody(report: ShipReport, earlier = ''): string {
  const old = earlier.replaceAll('\r\n', '\n');
  const resolutions = report.resolutions.map(({ task, text }) => bullet(`${task}: ${text}`));
  const findings = report.reviews.flatMap(({ wave, status, findings }) => [
    ...(status === 'not-reviewed' ? [`Wave ${wave} was not reviewed.`] : []),
    ...findings.map(
      ({ severity, path, line, problem }) => `${path}:${line} (${severity}): ${problem}`,
    ),
  ]);
  const own = [
    START,
    `Ships the brief ${asText(report.brief.path)}.`,
    ...section(
      '## Done',
      report.done.map(({ id, title }) => bullet(`${id}: ${title}`)),
    ),
    ...section(
      '## Blocked',
      report.blocked.map(({ id, reason }) => bullet(`${id}: ${reason}`)),
    ),
    ...section(RESOLUTIONS, [...new Set([...resolutionsIn(old), ...resolutions])]),
    ...section('## Open review findings', findings.map(bullet)),
    ...section('## Notes', report.notes.map(bullet)),
    ...section('## Checks', checksOf(report).map(bullet)),
    END,
  ].join('\n\n');

  const [start, end] = [old.indexOf(START), old.indexOf(END)];
  if (start === -1 || end < start) return `${old.trimEnd()}\n\n${own}`.trimStart();
  return old.slice(0, start) + own + old.slice(end + END.length);
}

function checksOf({ validation }: ShipReport): string[] {
  return validation?.results.map(({ check, status }) => `${check}: ${status}`) ?? ['None ran.'];
}

function resolutionsIn(body: string): string[] {
  const [, after = ''] = body.split(`\n${RESOLUTIONS}\n`);
  const [own = ''] = after.split(/^(?:#|<!--)/m);
  return own.split('\n').filter((line) => line.startsWith('- '));
}

function section(heading: string, bullets: string[]): string[] {
  return bullets.length > 0 ? [heading, bullets.join('\n')] : [];
}

function bullet(text: string): string {
  return `- ${asText(text)}`;
}

/** A model's words must not become markup, mention a person or close an issue. */
function asText(text: string): string {
  const escaped = text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>&]/g, '\\$&');
  return escaped.replace(/[@#]/g, '$&\u200b');
}
