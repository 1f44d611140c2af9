import { Refused } from "../errors.ts";
import { Parked } from "./control.ts";
import type { Frame } from "./frame.ts";

/** Who agreed, now or in an earlier sitting. */
export async function approval({ sitting, key }: Frame, question: string, signal: AbortSignal): Promise<string> {
  const { history, services } = sitting;
  const earlier = history.decisions.get(`${key}?approved`);
  if (typeof earlier === "string") return earlier;
  // `resume --approve` answers only what the user has been shown.
  const given = history.decisions.has(`${key}?asked`) ? services?.approver : undefined;
  sitting.emit({ type: "decided", key: `${key}?asked`, value: question });
  const who = given ?? (await sitting.exclusive("«question»", async () => services?.ask?.(question, signal)));
  signal.throwIfAborted();
  if (who === false) throw new Refused(`not approved: ${question}`);
  if (who === undefined) {
    sitting.approvals.push(question);
    throw new Parked("waiting for an approval");
  }
  sitting.emit({ type: "decided", key: `${key}?approved`, value: who });
  return who;
}
