import { backendOf, type Site } from './site.ts';

/**
 * Removes the snapshots that nothing names. None can be named again, since a delivery takes its
 * environment's in one transaction. One that cannot be removed now is tried at the next sweep.
 */
export async function sweepSnapshots(site: Site): Promise<void> {
  const { database, environments, jobs, snapshots } = site.store;
  const idle = database.transaction(() => {
    const current = environments.select().map(({ snapshot }) => snapshot?.id);
    const named = new Set([...current, ...jobs.select().map(({ snapshot }) => snapshot)]);
    return snapshots.select().filter(({ id }) => !named.has(id));
  });
  await Promise.allSettled(
    idle.map(async (snapshot) => {
      await (await backendOf(site, snapshot.backend)).removeSnapshot(snapshot);
      snapshots.remove(snapshot.id);
    }),
  );
}
