/** The parts of Hamster that the plan benchmark times. */

export { readPlan } from '../../../src/briefs/read-plan.ts';
export { describeWaves, planWaves } from '../../../src/briefs/waves.ts';
