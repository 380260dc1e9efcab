/** Runs an agent as a user would: with a task on the command line, or in a terminal. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pty from '@lydell/node-pty';
import xterm from '@xterm/headless';
import { endLeftovers } from './processes.js';

const PATIENCE_MS = 180_000;
const REOPEN_MS = 30_000;
const SIZE = { cols: 100, rows: 30 };
const KEY = 'Ж';
const KEY_REPEAT_MS = 20;
/** With the terminal's own echo off, only the agent can show a key. */
const WAIT_THEN_RUN = 'stty -echo; echo waiting; read line; exec "$@"';

/** Gives the agent a home folder of its own, and nothing of the user's environment. */
export function install(agent, home) {
  for (const [path, text] of Object.entries({ ...agent.files, 'tmp/.keep': '' })) {
    fs.mkdirSync(dirname(join(home, path)), { recursive: true });
    fs.writeFileSync(join(home, path), text);
  }
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    TMPDIR: join(home, 'tmp'),
    TERM: 'xterm-256color',
    LANG: 'C.UTF-8',
  };
  return { ...agent, home, env: { ...env, ...agent.env } };
}

/** The times are from the launch. */
export async function runTask({ name, program, task, env }, cwd, model, steps) {
  const requests = model.play(steps);
  const [file, ...args] = [...program, ...task, 'Do the task.'];
  const stdio = ['ignore', 'pipe', 'pipe'];
  const start = performance.now();
  const child = spawn(file, args, { cwd, env: { ...env, PWD: cwd }, stdio, timeout: PATIENCE_MS });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  await once(child, 'exit');
  const whole = performance.now() - start;
  await endLeftovers();

  // An agent that refuses the last step may end there.
  const isCutShort = requests.length < Math.max(steps.length, 1);
  if (isCutShort) throw new Error(`${name} stopped early: ${output}`);
  return { firstRequest: requests[0].arrivedAt - start, whole, requests, output };
}

/** Read, edit, command, answer. An agent that skips any of the work has not finished. */
export async function doTask(agent, root, model) {
  const file = join(root, 'a.txt');
  fs.writeFileSync(file, 'alpha\nbeta\ngamma\n');
  const run = await runTask(agent, root, model, [
    () => agent.tools.read(file),
    () => agent.tools.edit(file, 'beta', 'BETA'),
    () => agent.tools.shell('echo sum=$((40 + 2))'),
  ]);
  const told = JSON.stringify(run.requests.at(-1).body);
  const isEdited = fs.readFileSync(file, 'utf8') === 'alpha\nBETA\ngamma\n';
  if (isEdited && told.includes('gamma') && told.includes('sum=42')) return run;
  throw new Error(`${agent.name} did not do the task: ${run.output}`);
}

/** Some agents lose early keys, so one is pressed until it shows. `work` then has the keyboard. */
export async function inTerminal({ name, program, env }, cwd, args = [], work = async () => {}) {
  const words = ['-c', WAIT_THEN_RUN, 'sh', ...program, ...args];
  const child = pty.spawn('/bin/sh', words, { cwd, env, ...SIZE });
  // It answers what the agent asks of the terminal, such as where the cursor is.
  const screen = new xterm.Terminal({ ...SIZE, allowProposedApi: true });
  screen.onData((answer) => child.write(answer));
  child.onData((data) => screen.write(data));
  let typing;
  try {
    await untilShown(child, 'waiting', name);
    const start = performance.now();
    child.write(`\n${KEY}`);
    let typed = 1;
    typing = setInterval(() => {
      child.write(KEY);
      typed++;
    }, KEY_REPEAT_MS);
    const shownAt = await untilShown(child, KEY, name);
    clearInterval(typing);
    await work(async (line, { after }) => {
      const deadline = performance.now() + REOPEN_MS;
      while (!linesOf(screen).some((shown) => shown.includes(after))) {
        if (performance.now() > deadline) return false;
        await sleep(100);
      }
      for (const keys of ['\x7f'.repeat(typed), line, '\r']) {
        await sleep(1000);
        child.write(keys);
      }
      return true;
    });
    return shownAt - start;
  } finally {
    clearInterval(typing);
    await endLeftovers();
    screen.dispose();
  }
}

/** The time from the launch until `text` shows. The agent is then told to end, and waited for. */
export async function timeUntilShown({ name, program, env }, cwd, text) {
  const child = pty.spawn('/bin/sh', ['-c', WAIT_THEN_RUN, 'sh', ...program], {
    cwd,
    env,
    ...SIZE,
  });
  const exited = new Promise((resolve) => child.onExit(resolve));
  await untilShown(child, 'waiting', name);
  const start = performance.now();
  child.write('\n');
  const shownAt = await untilShown(child, text, name);
  child.kill('SIGTERM');
  await exited;
  await endLeftovers();
  return shownAt - start;
}

function linesOf({ buffer: { active } }) {
  return Array.from({ length: active.length }, (_, row) => active.getLine(row).translateToString());
}

function untilShown(child, text, name) {
  return new Promise((resolve, reject) => {
    let output = '';
    const giveUp = () => reject(new Error(`${name} never showed ${text}: ${output.slice(-2000)}`));
    const timer = setTimeout(giveUp, PATIENCE_MS);
    const listener = child.onData((data) => {
      output += data;
      if (!data.includes(text)) return;
      resolve(performance.now());
      clearTimeout(timer);
      listener.dispose();
    });
  });
}
