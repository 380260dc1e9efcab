/** Stretches of work, as far as the times of commits show them. */

export interface Sessions {
  count: number;
  /** From first commit to last, in all. The work before a first commit cannot be seen. */
  minutes: number;
  longestMinutes: number;
  /** 50 minutes or more. */
  deep: number;
  medium: number;
  /** Under 20 minutes. */
  short: number;
}

const GAP_SECONDS = 45 * 60;
const DEEP_MINUTES = 50;
const SHORT_MINUTES = 20;

/** The length of each session in minutes, from the times of one person's commits. */
export function sessionLengths(times: readonly number[]): number[] {
  const spans: { start: number; end: number }[] = [];
  for (const time of times.toSorted((a, b) => a - b)) {
    const last = spans.at(-1);
    if (last && time - last.end <= GAP_SECONDS) last.end = time;
    else spans.push({ start: time, end: time });
  }
  return spans.map(({ start, end }) => Math.round((end - start) / 60));
}

export function summarizeSessions(lengths: readonly number[]): Sessions {
  const deep = lengths.filter((minutes) => minutes >= DEEP_MINUTES).length;
  const short = lengths.filter((minutes) => minutes < SHORT_MINUTES).length;
  return {
    count: lengths.length,
    minutes: lengths.reduce((sum, minutes) => sum + minutes, 0),
    longestMinutes: lengths.reduce((most, minutes) => Math.max(most, minutes), 0),
    deep,
    medium: lengths.length - deep - short,
    short,
  };
}
