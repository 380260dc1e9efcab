/** What a repo is called unless it is given a name. The page shares this file. */
export function nameAfter(source: string): string {
  const path = source.replace(/[\\/]*(\.git)?[\\/]*$/, '');
  const last = path.split(/[\\/:]/).at(-1) ?? '';
  const name = last.replace(/[^\w.-]+/g, '-').replace(/^[.-]+/, '');
  return name.slice(0, 64) || 'repo';
}
