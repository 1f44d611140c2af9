/** Past this many milliseconds, two texts are too different for a diff to be of use. */
const PATIENCE = 2000;

/** A unified diff. An undefined side is something that does not exist. */
export async function unifiedDiff(
  name: string,
  before: string | undefined,
  after: string | undefined,
): Promise<string> {
  const { createTwoFilesPatch } = await import("diff");
  const [from, to] = [before === undefined ? "/dev/null" : name, after === undefined ? "/dev/null" : name];
  const options = { context: 3, timeout: PATIENCE };
  const patch = createTwoFilesPatch(from, to, before ?? "", after ?? "", undefined, undefined, options);
  return patch ? patch.slice(patch.indexOf("--- ")) : `--- ${from}\n+++ ${to}\n@@ too many changes to show @@\n`;
}
