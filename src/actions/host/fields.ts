import { unescape } from "node:querystring";
import { z } from "zod";
import type { ReadContext } from "../../action.ts";
import { isUrl } from "../../net/fetch.ts";

/** A number or a boolean that an expression gave becomes its text. */
export const scalarText = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String);

export const hostPath = z
  .string()
  .regex(/^[^~\0\n][^\0\n]*$/, "expected a path on one line; ~ is not expanded")
  .describe("The path on the host");

export const fileMode = z
  .string('expected an octal mode as text, such as "0644"')
  .regex(/^(0o?)?[0-7]{3,4}$/, 'expected an octal mode, such as "0644"')
  .transform((mode) => Number.parseInt(mode.replace("o", ""), 8).toString(8).padStart(4, "0"))
  .describe("Octal permissions, such as 0644");

export const httpUrl = z.string().refine((url) => isUrl(url) && URL.canParse(url), "expected an http(s):// URL");

export function hideUrlPassword(url: string | undefined, context: ReadContext): void {
  if (!url) return;
  const { username, password } = new URL(url);
  // A user with no password is a token.
  const secret = password || username;
  for (const form of secret ? [secret, unescape(secret)] : []) context.secret(form);
}
