const required = new Set((process.env.HAMSTER_TEST_REQUIRE ?? '').split(','));

/**
 * Whether tests that need more than Node and git can run. A missing part is named and its tests
 * are skipped, unless `HAMSTER_TEST_REQUIRE` lists it, as CI does: then it is a failure.
 */
export function has(part: string, isPresent: boolean, reason = 'it is not installed') {
  if (isPresent) return true;
  if (required.has(part)) throw new Error(`These tests require ${part}, but ${reason}.`);
  process.stderr.write(`Skipping the tests that need ${part}: ${reason}.\n`);
  return false;
}

export const isWindows = process.platform === 'win32';
