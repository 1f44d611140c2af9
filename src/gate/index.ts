export { judgeObject } from "./judge-object.ts";
export type { Assessment, Demands, Gate, GateContext, Predicate, Target, WaitOptions } from "./types.ts";
export { describeGate, judgeOnce, waitFor } from "./wait.ts";
