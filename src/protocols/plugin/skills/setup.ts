import type { Skill } from '../skill.ts';

export const setup: Skill = {
  name: 'setup',
  description:
    'Check that Hamster works in this project, and help to fix what is missing. Use when the user ' +
    "asks to set up Hamster, or when Hamster's tools are absent or a ship is not ready.",
  body: `# Set up Hamster

Hamster is a local program. It gives you a jailed, undoable draft of the project, keeps briefs and \
tasks in .hamster/, and ships them. It reads the plan files of Hamster Studio (tryhamster.com), but \
is not that service and does not sync with it.

Report first. Install or change nothing until the user agrees to that very step.

## If there are no Hamster tools

They belong to the MCP server \`hamster\`. Your client may prefix their names, or list them only once \
you search for them. If \`check_readiness\` is really not there:

1. Run \`hamster mcp serve --help\`. If the command is missing, the user must install the package \
hamster-agent as its README says, with Node 20.19, or 22.12 or newer. If it has no \`mcp serve\`, another \
program called \`hamster\` comes first on the PATH: say which, and stop.
2. If it works, add a stdio MCP server named \`hamster\` to this client, with the command \
\`hamster mcp serve\`. In Codex that is \`codex mcp add hamster -- hamster mcp serve\`.
3. Have the user restart the client.

## Readiness

Call \`check_readiness\`. Make sure that its \`project\` is the folder that the user is working in. \
Show each finding that is not ok, with its fix.

| Part | What it means here |
| --- | --- |
| key | Optional. Without one, you do the thinking. With one, Hamster's own models can. The user runs \`hamster set-key\` in their own terminal: never ask for a key, or put one in a command. |
| jail | Without one, commands would run on the host, and are refused unless the user starts the server with \`--yes\`. \`hamster doctor\` shows how to get a jail. |
| git | A ship needs a repository, a commit, a branch and an author. |
| checks | Without any, nothing is verified. Find the project's test command, and offer \`hamster config set --project checks.commands '["COMMAND"]'\`. |
| plan | Offer to write a first brief with \`create_brief\`, or \`hamster brief import\` for a task list. |

The server reads its settings once, so a changed setting needs a restart of the client. End by saying \
what is ready, and what is not.`,
};
