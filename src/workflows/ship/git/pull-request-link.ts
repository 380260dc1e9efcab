/** The host's page for a new pull request. A token in the remote's address is left out. */
export function linkToOpen(
  remote: string,
  branch: string,
  base: string | undefined,
): string | undefined {
  const asUrl = remote.replace(/^(?:[^@/]+@)?([^:/]{2,}):(?!\/\/)\/?/, 'ssh://$1/');
  if (!/^(https?|ssh|git):\/\//.test(asUrl) || !URL.canParse(asUrl)) return undefined;
  const { protocol, origin, hostname, pathname } = new URL(asUrl);
  const site = protocol.startsWith('http') ? origin : `https://${hostname}`;
  const home = site + pathname.replace(/(\.git)?\/?$/, '');
  const query = (source: string, target: string): URLSearchParams =>
    new URLSearchParams({ [source]: branch, ...(base && { [target]: base }) });

  if (hostname.includes('gitlab')) {
    const fields = query('merge_request[source_branch]', 'merge_request[target_branch]');
    return `${home}/-/merge_requests/new?${fields}`;
  }
  if (hostname.includes('bitbucket')) return `${home}/pull-requests/new?${query('source', 'dest')}`;
  const spell = (name: string): string => name.split('/').map(encodeURIComponent).join('/');
  return `${home}/compare/${base ? `${spell(base)}...` : ''}${spell(branch)}?expand=1`;
}
