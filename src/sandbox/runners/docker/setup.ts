import { release } from 'node:os';
import type { RunnerContext } from '../runner.ts';
import { type Container, startContainer } from './container.ts';
import { type Blueprint, containerSpec, type Host } from './container-spec.ts';
import { connectEngine, type Engine, explainEngineError } from './engine.ts';
import { accountMount } from './mounts.ts';
import { ensureImage } from './pull.ts';
import { chooseImage } from './toolchain.ts';

export type Placement = Pick<Blueprint, 'viewFolder' | 'mounts' | 'network'>;

/** An engine that answers, and has the project's image. */
export interface Setup {
  engine: Engine;
  image: string;
  start(placement: Placement): Promise<Container>;
}

export async function setUp(context: RunnerContext): Promise<Setup> {
  const { settings, projectRoot, homeFolder, tempFolder } = context;
  const engine = await connectEngine();
  const image = await chooseImage(projectRoot, settings.docker.image);
  const explain = (error: unknown): never => {
    throw explainEngineError(error, engine.address);
  };
  await ensureImage(engine, image, context).catch(explain);

  const host: Host = {
    platform: process.platform,
    kernelRelease: release(),
    user: process.getuid && `${process.getuid()}:${process.getgid?.()}`,
  };
  const accounts = host.user ? [accountMount(context.folders.state, host.user)] : [];
  const shared = { host, facts: engine.facts, image, projectRoot, homeFolder, tempFolder };
  function start(placement: Placement): Promise<Container> {
    const mounts = [...accounts, ...placement.mounts];
    const spec = containerSpec({ ...shared, limits: settings.docker, ...placement, mounts });
    const isPodman = engine.facts.BuildahVersion !== undefined;
    return startContainer(engine.client, spec, isPodman).catch(explain);
  }
  return { engine, image, start };
}
