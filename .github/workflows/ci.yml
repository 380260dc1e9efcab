name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Let this throwaway machine make user namespaces, which bubblewrap needs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run every check
        run: sudo --preserve-env env "PATH=$PATH" .ci/run

  install:
    strategy:
      fail-fast: false
      matrix:
        node: [20, latest]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - run: npm ci
      - name: Install from a tarball, and run the main job
        run: .ci/install.sh "$RUNNER_TEMP/from-tarball"
      - name: The same from a git URL
        run: .ci/install.sh "$RUNNER_TEMP/from-git" "git+file://$PWD"

  sandbox:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: macos-latest
            require: seatbelt
          - os: windows-latest
            require: ""
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      HAMSTER_TEST_REQUIRE: ${{ matrix.require }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm ci
      - name: Run the main job, and commands under an awkward state folder
        run: >-
          npx vitest run test/e2e/main-job.test.ts test/e2e/host-commands.test.ts
          test/e2e/state-path.test.ts test/platform/links.test.ts test/platform/work-folders.test.ts
      - name: Run the conformance suite on each view and runner that the system has
        if: ${{ !cancelled() }}
        run: npx vitest run test/sandbox
      - name: Run the twin test
        if: ${{ !cancelled() }}
        run: npx vitest run test/e2e/twin.test.ts test/e2e/twin-random.test.ts
