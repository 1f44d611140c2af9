import { z } from "zod";
import { duration } from "../../duration.ts";
import { filled, hasOneName, ONE_NAME, selectionShape } from "./selection.ts";

export const TCP_ADDRESS = /^(?:\[(.+)\]|([^:]+)):(\d{1,5})$/;
const NOTHING = "a gate on nothing proves nothing: use `absent`, or skip the step with `if`";

const oneOrMore = <T extends z.ZodType>(item: T) => z.union([item, z.array(item).min(1)]);
const amount = z.int().min(1, NOTHING);

const objectShape = {
  ...selectionShape,
  names: z.array(filled("name")).min(1, NOTHING),
  count: amount.describe("Exactly this many match, and all are ready"),
  at_least: amount.describe("This many are ready, whatever the others do"),
  on_nodes: z.array(filled("node name")).min(1, NOTHING).describe("A ready one is on each of these nodes"),
  until: filled("expression").describe("CEL over `object`; replaces the kind's rule"),
  fail_if: filled("expression").describe("CEL over `object`; ends the wait at once"),
  absent: z.boolean().describe("Wait until nothing matches"),
  boot_id_not: oneOrMore(filled("boot id")).describe("The Node's boot id from before a reboot"),
  hash_not: oneOrMore(z.string().trim()).describe("The static pod's hash from before its manifest changed"),
};

const http = z.strictObject({
  url: filled("URL"),
  status: oneOrMore(z.int().min(100).max(599)).optional().describe("Any 2xx if absent"),
  contains: z.string().optional(),
  insecure: z.boolean().optional(),
  ca: filled("ca").optional().describe("PEM, or the path of a file that holds it"),
});

/** Each form, and the keys that go with it. */
const FORMS: Record<string, string[]> = {
  kind: Object.keys(objectShape),
  http: ["from_host"],
  tcp: ["from_host"],
  command: ["env"],
  api: [],
};
const NOT_WITH_ABSENT = ["count", "at_least", "on_nodes", "until", "boot_id_not", "hash_not"];

export const waitInput = z
  .strictObject({
    ...objectShape,
    http: z.union([filled("URL"), http]),
    tcp: z.string().regex(TCP_ADDRESS, "expected host:port, with an IPv6 address in brackets"),
    from_host: z.boolean().describe("Connect from the step's host"),
    command: filled("command").describe("POSIX shell on the step's host; passes when it exits 0"),
    env: z.record(z.string(), z.string()),
    api: z.string().regex(/^\/\S*$/, "expected a path of the API server, such as /readyz"),
    stable_for: duration.describe("It must hold for this long without a break"),
  })
  .partial()
  .superRefine((input, context) => {
    const complain = (message: string, ...path: string[]) => context.addIssue({ code: "custom", message, path });
    const keys = Object.keys(input);
    const [form, second] = keys.filter((key) => key in FORMS);
    if (!form || second) return complain(`give exactly one of ${Object.keys(FORMS).join(", ")}`);
    const allowed = [form, "stable_for", ...(FORMS[form] ?? [])];
    for (const key of keys) {
      if (!allowed.includes(key)) complain(`\`${key}\` does not go with \`${form}\``, key);
      if (input.absent === true && NOT_WITH_ABSENT.includes(key))
        complain(`\`${key}\` does not go with \`absent\``, key);
    }
    if (input.count !== undefined && input.at_least !== undefined) complain("give `count` or `at_least`, not both");
    if (!hasOneName(input)) complain(ONE_NAME);
  });

export type WaitInput = z.infer<typeof waitInput>;
