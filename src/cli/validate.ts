import { InvalidInput, type Problem } from "../errors.ts";
import { print, printJson } from "../report/print.ts";
import { load, loadTarget } from "../runtime/job.ts";
import { inReadingOrder } from "../workflow/loader.ts";
import { EXIT } from "./exit-codes.ts";
import { type Handler, optionsOf } from "./flags.ts";

const validate: Handler = async (args, flags) => {
  const options = optionsOf(flags);
  const workflows = args.filter((name) => name !== undefined);
  const checks = workflows.map((workflow) => () => load({ ...options, workflow }, { alone: true }));
  async function inventoryAlone(): Promise<void> {
    if (loadTarget(options).inventory.files.length === 0)
      throw new InvalidInput("name a workflow, or an inventory with -i");
  }
  const found: Problem[] = [];
  for (const check of checks.length > 0 ? checks : [inventoryAlone]) {
    await check().catch((error: unknown) => {
      if (!(error instanceof InvalidInput)) throw error;
      found.push(...error.problems);
    });
  }
  const problems = inReadingOrder(found);
  if (flags.output === "json") printJson({ valid: problems.length === 0, problems });
  else if (problems.length > 0) throw new InvalidInput(problems);
  else print(`No mistakes in ${workflows.join(", ") || "the inventory"}.`);
  return problems.length > 0 ? EXIT.invalid : EXIT.done;
};

export default validate;
