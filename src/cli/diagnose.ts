import { diagnose } from "../diagnosis/index.ts";
import type { Finding } from "../errors.ts";
import { printDiagnosis } from "../report/gate.ts";
import { Secrets } from "../secrets.ts";
import { EXIT } from "./exit-codes.ts";
import type { Flags, Handler } from "./flags.ts";

async function diagnoseSaved(path: string): Promise<Finding[]> {
  const { loadSaved } = await import("../saved/index.ts");
  return new Secrets().hideIn(diagnose(loadSaved(path)));
}

async function diagnoseLive(flags: Flags, signal: AbortSignal): Promise<Finding[]> {
  const [{ withCluster }, { gatherEvidence }] = await Promise.all([
    import("./with-cluster.ts"),
    import("../gate/evidence.ts"),
  ]);
  return withCluster(flags, async ({ kube, hosts, secrets }) =>
    secrets.hideIn(diagnose(await gatherEvidence({ ...hosts, kube, signal }))),
  );
}

const diagnoseCommand: Handler<{ from?: string }> = async (_, flags, signal) => {
  const findings = await (flags.from === undefined ? diagnoseLive(flags, signal) : diagnoseSaved(flags.from));
  printDiagnosis(findings, flags.output);
  return findings.length === 0 ? EXIT.done : EXIT.failed;
};

export default diagnoseCommand;
