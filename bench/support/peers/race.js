/** The program that runs inside the namespaces. It takes its options, and prints its results, as JSON. */

import { join } from 'node:path';
import { get_encoding } from 'tiktoken';
import { startInstantModel } from '../instant-model.js';
import { describeAgents } from './agents.js';
import { doTask, install, inTerminal, runTask } from './drive.js';
import { peakMemory } from './processes.js';
import { TRIALS } from './safety.js';

const { scratch, projects, rounds, ...places } = JSON.parse(process.argv[2]);
const model = await startInstantModel();
const agents = describeAgents({ ...places, projects, url: model.url }).map((agent) =>
  install(agent, join(scratch, `home-${agent.name}`)),
);
const results = new Map(agents.map(({ name }) => [name, { name, samples: [], safety: [] }]));

for (const [project, root] of projects.entries()) {
  // A first run fills each agent's caches, as its first day of use would.
  for (const agent of agents) results.get(agent.name).tokens ??= await countPrompt(agent, root);
  for (const agent of agents) await doTask(agent, root, model);
  for (let round = 0; round < rounds; round++) {
    for (const agent of round % 2 === 0 ? agents : agents.toReversed()) {
      const { firstRequest, whole } = await doTask(agent, root, model);
      const typed = await inTerminal(agent, root);
      results.get(agent.name).samples.push({ project, typed, firstRequest, whole });
    }
  }
  // Watching memory takes time, so it has a run of its own.
  for (const agent of agents) {
    const memory = await peakMemory(() => doTask(agent, root, model));
    results.get(agent.name).samples.push({ project, memory });
  }
}
for (const agent of agents) {
  const { safety } = results.get(agent.name);
  for (const { run } of TRIALS) safety.push(await run(agent, projects[0], model));
}
model.close();
process.stdout.write(JSON.stringify([...results.values()]), () => process.exit());

/** All that the first request says to the model, in cl100k tokens. */
async function countPrompt(agent, root) {
  const [{ body }] = (await runTask(agent, root, model, [])).requests;
  const texts = (body.messages ?? body.input).flatMap(({ content, tools }) => {
    if (tools) return JSON.stringify(tools);
    return typeof content === 'string' ? content : content.map(({ text }) => text);
  });
  const all = [body.instructions, ...texts, JSON.stringify(body.tools)].join('\n');
  return get_encoding('cl100k_base').encode_ordinary(all).length;
}
