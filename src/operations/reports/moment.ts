/** In the local time zone, to the minute: `2026-03-01 14:05`. */
export function describeMoment(time: number): string {
  const local = time - new Date(time).getTimezoneOffset() * 60_000;
  return new Date(local).toISOString().slice(0, 16).replace('T', ' ');
}
