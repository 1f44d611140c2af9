import type { KubeObject } from "../kube/object.ts";
import { specOf } from "./fields.ts";

interface MachineConfigSpec {
  kernelArguments: string[];
  config: {
    storage?: { files?: { path: string; contents?: { source?: string } }[] };
    systemd?: { units?: { name: string; contents?: string }[] };
  };
}

/** What a MachineConfig writes on a node: each file's data URL and each unit's text. */
export function contentsOf(machineConfig: KubeObject): Map<string, string> {
  const { config } = specOf<MachineConfigSpec>(machineConfig);
  const entries = [
    ...(config?.storage?.files ?? []).map(({ path, contents }) => [path, contents?.source]),
    ...(config?.systemd?.units ?? []).map(({ name, contents }) => [name, contents]),
  ];
  return new Map(entries.filter((entry): entry is [string, string] => Boolean(entry[1])));
}

/**
 * A file, unit or kernel argument of the sources that the render lacks. An edited MachineConfig keeps
 * its name, so only content shows that the render is older. Where sources overlap, any one may have won.
 */
export function missingFromRender(render: KubeObject, sources: readonly KubeObject[]): string | undefined {
  const { config, kernelArguments } = specOf<MachineConfigSpec>(render);
  if (!config) return undefined;
  const rendered = contentsOf(render);
  const written = sources.map(contentsOf);
  const isRendered = (item: string) =>
    rendered.has(item) && written.some((one) => one.get(item) === rendered.get(item));
  const wantedArguments = sources.flatMap((source) => specOf<MachineConfigSpec>(source).kernelArguments ?? []);
  return (
    written.flatMap((contents) => [...contents.keys()]).find((item) => !isRendered(item)) ??
    wantedArguments.find((argument) => !kernelArguments?.includes(argument))
  );
}
