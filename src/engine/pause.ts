import type { Frame } from "./frame.ts";

const FIRST_MS = 100;
const LONGEST_MS = 5000;

/** Between tries or rounds, longer each time. It ends early when the run stops or the deadline comes. */
export function pause({ sitting, deadline, undoing }: Frame, soFar: number, longest = LONGEST_MS): Promise<void> {
  const length = Math.min(FIRST_MS * 2 ** soFar, longest, (deadline?.at ?? Infinity) - Date.now());
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      sitting.stopListeners.delete(end);
      resolve();
    };
    const timer = setTimeout(end, length);
    if (!undoing) sitting.stopListeners.add(end);
  });
}
