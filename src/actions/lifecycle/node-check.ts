import { z } from "zod";
import { defineAction } from "../../action.ts";
import { ownCordon } from "../../drain/cordon.ts";
import { Refused } from "../../errors.ts";
import { conditionIs } from "../../readiness/fields.ts";
import { readKubeletHost } from "../../upgrade/kubelet-host.ts";
import { target, WORK_DIR } from "../../upgrade/target.ts";
import { read } from "../control-plane/shared.ts";

const input = z.strictObject({ node_check: target });

export const nodeCheck = defineAction<z.infer<typeof input>>({
  name: "node_check",
  input,
  needs: () => ["host", "cluster"],
  timeout: 60_000,
  describe: () => ({ summary: "read the node's programs and kubelet" }),
  async inspect({ node_check: to }, context) {
    const { node, running, programs, reasons } = await readKubeletHost(context, to);
    const { name } = node.metadata;
    // A run that stopped at this node has left it so, and this one is to finish it.
    const unfinished = ownCordon(node) === "success";
    if (!unfinished && !conditionIs(node, "Ready", "True")) {
      throw new Refused(`the Node ${name} is not Ready: mend it, or take it out with remove-node`);
    }
    const outdated = programs.filter(({ version }) => version !== to.version);
    const packaged = outdated.filter(({ packager }) => packager);
    return read({
      node: name,
      running,
      rollout: reasons.length > 0 || unfinished,
      outdated: outdated.length > 0,
      kubeadm: programs.find((program) => program.name === "kubeadm")?.version ?? "",
      files: outdated
        .filter(({ packager }) => !packager)
        .map((program) => ({ name: program.name, path: program.path })),
      packager: packaged[0]?.packager ?? "",
      packages: [...new Set(packaged.map((program) => program.package))],
      work_dir: WORK_DIR,
    });
  },
});
