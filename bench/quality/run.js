/** Measures how well a model does tasks through Hamster. See docs/testing.md#measuring-a-model. */

import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command, InvalidArgumentError } from 'commander';
import { readTasks } from './read-tasks.js';
import { runTask, writeFiles } from './run-task.js';
import { describeResult, describeScore, score } from './score.js';

const fromHere = (path) => fileURLToPath(new URL(path, import.meta.url));

await new Command('node bench/quality/run.js')
  .usage('[options] [-- options of hamster run]')
  .argument('[flags...]')
  .option('--tasks <folder>', 'the tasks', fromHere('tasks'))
  .option('--only <text...>', 'only tasks with one of these in their name')
  .option('--out <folder>', "keep the score, and each task's events and test output")
  .option('--settings <file>', "Hamster's settings for the run")
  .option('--timeout <seconds>', 'for a task, and again for its tests', seconds, 900)
  .option('--launcher <file>', 'the Hamster to run', fromHere('../../bin/hamster.js'))
  .action((flags, options, command) =>
    measure(flags, options).catch((error) => command.error(error.message)),
  )
  .parseAsync();

async function measure(flags, { tasks: folder, only = [''], out, settings, timeout, launcher }) {
  const tasks = readTasks(folder).filter(({ name }) => only.some((text) => name.includes(text)));
  if (tasks.length === 0) throw new Error(`No task in ${folder} matches ${only.join(' or ')}.`);

  // Ctrl-C reaches Hamster too. Once that has ended, the task's folder is removed.
  const interruption = new AbortController();
  process.once('SIGINT', () => interruption.abort(new Error('Interrupted.')));
  const { signal } = interruption;
  const terms = { flags, settings, signal, launcher: resolve(launcher), timeoutMs: timeout * 1000 };
  const keep = (path, content) => out && writeFiles(out, [{ path, content }]);

  const results = [];
  for (const task of tasks) {
    const { events, testOutput, ...result } = await runTask(task, terms);
    results.push(result);
    console.log(describeResult(result));
    keep(`${task.name}/events.jsonl`, events);
    keep(`${task.name}/tests.txt`, testOutput);
    keep('score.json', JSON.stringify({ format: 1, ...score(results), results }, null, 2));
  }
  console.log(`\n${describeScore(score(results))}`);
}

function seconds(text) {
  if (/^[1-9]\d{0,5}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number of seconds.');
}
