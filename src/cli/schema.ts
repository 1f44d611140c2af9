import { builtInActions } from "../actions/index.ts";
import { printJson } from "../report/print.ts";
import { workflowJsonSchema } from "../workflow/json-schema.ts";
import { EXIT } from "./exit-codes.ts";
import type { Handler } from "./flags.ts";

const schema: Handler = async () => {
  printJson(workflowJsonSchema(builtInActions));
  return EXIT.done;
};

export default schema;
