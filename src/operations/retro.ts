/** A retro from start to end, and its report, which stays within 80 columns where names allow. */

import stringWidth from 'string-width';
import type { Project } from '../draft/project.ts';
import type { Model } from '../model/model.ts';
import { printableLine } from '../platform/printable.ts';
import { count, formatNumber, headline } from '../platform/wording.ts';
import {
  type Contributor,
  type PullRequestFigures,
  type RetroMetrics,
  SIZE_LIMITS,
  type WorkSessions,
} from '../workflows/retro/figures.ts';
import type { Narrative } from '../workflows/retro/narrative.ts';
import { parsePeriod, type Retro, type RetroPeriod, takeRetro } from '../workflows/retro/retro.ts';

export interface RetroRequest {
  /** Days, or hours as `24h`. By default, a week. */
  period?: string | undefined;
  /** Gives the model that writes the narrative. It is called only if there is something to tell. */
  narrator?: (() => Promise<Model>) | undefined;
  /** Gets the figures as text, before the narrative is waited for. */
  onFigures?: ((text: string) => void) | undefined;
  signal: AbortSignal;
}

export async function runRetro(
  project: Project,
  { period, narrator, onFigures, signal }: RetroRequest,
): Promise<{ retro: Retro; narrative: Narrative | undefined }> {
  const window = parsePeriod(period);
  const retro = await takeRetro(project, window);
  onFigures?.(describeRetro(retro, window));
  if (!narrator || retro.metrics.commits === 0) return { retro, narrative: undefined };
  const { narrate } = await import('../workflows/retro/narrative.ts');
  return { retro, narrative: await narrate(retro, await narrator(), signal) };
}

const METRIC_TITLES: Record<keyof RetroMetrics, string> = {
  commits: 'Commits',
  contributors: 'Contributors',
  pullRequests: 'Pull requests',
  added: 'Lines added',
  removed: 'Lines removed',
  testPercent: 'Added lines in tests',
  fixPercent: 'Commits that are fixes',
  activeDays: 'Active days',
  sessions: 'Work sessions',
};
const BAR_WIDTH = 40;
const MOST_PEOPLE = 30;

function describeRetro(retro: Retro, window: RetroPeriod): string {
  const branches = printableLine(retro.branches.join(' and '));
  const title = `Retro: the last ${window.title} on ${branches}`;
  if (retro.metrics.commits + retro.metrics.pullRequests === 0) {
    const hint = 'There are no commits in this period. A longer one may have some.';
    return [title, hint, ...retro.notes].join('\n');
  }
  const sections = [
    [title, ...metricsTable(retro)],
    ["Commits by hour, on each author's clock", ...hourlyChart(retro.hours)],
    ['Work sessions', ...describeSessions(retro.sessions)],
    ['Hotspots', ...hotspotTable(retro)],
    ['Pull request sizes', ...describePullRequests(retro.pullRequests)],
    ['Contributors', ...describeContributors(retro.contributors)],
    retro.notes,
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

export function retroJson(retro: Retro, narrative: Narrative | undefined): object {
  const written = narrative && 'text' in narrative ? narrative : undefined;
  return { ...retro, narrative: written?.text ?? null, usage: written?.usage ?? null };
}

function metricsTable({ metrics, previous }: Retro): string[] {
  const rows = Object.entries(METRIC_TITLES).map(([name, title]) => {
    const key = name as keyof RetroMetrics;
    const isShare = key.endsWith('Percent');
    const cell = (value: number): string => formatNumber(value) + (isShare ? '%' : '');
    if (!previous) return [title, cell(metrics[key])];
    const change = metrics[key] - previous.metrics[key];
    const size = formatNumber(Math.abs(change)) + (isShare ? ' pt' : '');
    const trend = change === 0 ? '=' : `${change > 0 ? '↑' : '↓'} ${size}`;
    return [title, cell(metrics[key]), cell(previous.metrics[key]), trend];
  });
  if (!previous) return [...table(rows), '  The next retro of this period will show trends.'];
  const day = new Date(previous.time).toLocaleDateString('sv');
  return table([['', 'Now', `On ${day}`, 'Trend'], ...rows]);
}

function hourlyChart(hours: number[]): string[] {
  const most = Math.max(...hours);
  const rows = hours.map((commits, hour) => {
    const bar = '█'.repeat(commits === 0 ? 0 : Math.ceil((commits / most) * BAR_WIDTH));
    return `  ${String(hour).padStart(2, '0')}:00 ${bar} ${commits === 0 ? '' : formatNumber(commits)}`;
  });
  const shown = rows.slice(hours.findIndex(Boolean), hours.findLastIndex(Boolean) + 1);
  return shown.map((row) => row.trimEnd());
}

function describeSessions(sessions: WorkSessions): string[] {
  const { minutes, longestMinutes, deep, medium, short } = sessions;
  return [
    `  ${count(sessions.count, 'session')}, ${duration(minutes)} in all, the longest ${duration(longestMinutes)}`,
    `  ${formatNumber(deep)} deep (50 min or more), ${formatNumber(medium)} medium, ${formatNumber(short)} short (under 20 min)`,
  ];
}

function hotspotTable({ hotspots }: Retro): string[] {
  const rows = hotspots.map(({ path, commits, lines }) => {
    const characters = [...printableLine(path)];
    const shown = characters.length > 56 ? ['…', ...characters.slice(-55)] : characters;
    return [shown.join(''), formatNumber(commits), formatNumber(lines)];
  });
  return table([['', 'Commits', 'Lines'], ...rows]);
}

function describePullRequests({ sizes, medianLines, largest }: PullRequestFigures): string[] {
  if (!largest) return ['  No merged or squashed pull request was found.'];
  const { small, medium, large } = SIZE_LIMITS;
  return [
    ...table([
      [`Small (under ${small} lines)`, formatNumber(sizes.small)],
      [`Medium (under ${medium})`, formatNumber(sizes.medium)],
      [`Large (under ${formatNumber(large)})`, formatNumber(sizes.large)],
      ['Huge', formatNumber(sizes.huge)],
    ]),
    `  The median has ${count(medianLines, 'line')}, and the largest ${formatNumber(largest.lines)}:`,
    `  ${label(largest.subject, 76)}`,
  ];
}

function describeContributors(contributors: Contributor[]): string[] {
  const lines = contributors.slice(0, MOST_PEOPLE).flatMap((person) => {
    const { commits, added, removed, testPercent, activeDays, sessions, areas } = person;
    const where = areas.length > 0 ? [`    Mostly in ${label(areas.join(', '), 66)}`] : [];
    return [
      `  ${label(person.name, 36)} <${label(person.email, 38)}>`,
      `    ${count(commits, 'commit')}, +${formatNumber(added)} -${formatNumber(removed)}, ${testPercent}% in tests; ` +
        `${count(sessions.count, 'session')} on ${count(activeDays, 'day')}`,
      ...where,
      `    Largest: ${label(person.largestCommit, 66)}`,
    ];
  });
  const more = contributors.length - MOST_PEOPLE;
  return more > 0 ? [...lines, `  and ${formatNumber(more)} more, whom --json lists`] : lines;
}

/** The first column is set to the left, and the figures to the right. */
function table(rows: string[][]): string[] {
  const widthOf = (column: number): number =>
    Math.max(...rows.map((cells) => stringWidth(cells[column] ?? '')));
  const pad = (cell: string, column: number): string => {
    const space = ' '.repeat(widthOf(column) - stringWidth(cell));
    return column === 0 ? cell + space : space + cell;
  };
  return rows.map((cells) => `  ${cells.map(pad).join('  ')}`);
}

function label(text: string, width: number): string {
  return headline(printableLine(text), width);
}

function duration(minutes: number): string {
  return minutes < 60
    ? `${minutes} min`
    : `${formatNumber(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}
