/** Runs inside the namespaces of `start-up.js`, and prints the best times of each build as JSON. */

import { join } from 'node:path';
import { startInstantModel } from './instant-model.js';
import { hamster } from './peers/agents.js';
import { doTask, install, timeUntilShown } from './peers/drive.js';

/** The REPL's status line names the model, and the first frame does not. */
const MODEL_NAME = 'mock';

const { launchers, scratch, project, rounds } = JSON.parse(process.argv[2]);
const model = await startInstantModel();
const builds = launchers.map((launcher, index) => ({
  agent: install(hamster(launcher, model.url), join(scratch, `home-${index}`)),
  best: {},
}));

// The first round fills the caches, and so is never the best.
for (let round = 0; round <= rounds; round++) {
  for (const { agent, best } of round % 2 === 0 ? builds : builds.toReversed()) {
    const { firstRequest, whole } = await doTask(agent, project, model);
    const repl = await timeUntilShown(agent, project, MODEL_NAME);
    for (const [wait, time] of Object.entries({ firstRequest, whole, repl })) {
      best[wait] = Math.min(best[wait] ?? time, time);
    }
  }
}
model.close();
process.stdout.write(JSON.stringify(builds.map(({ best }) => best)), () => process.exit());
