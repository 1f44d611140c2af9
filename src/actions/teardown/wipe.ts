import { z } from "zod";
import { defineAction } from "../../action.ts";
import { memberSetup, stateHosts } from "../../backup/survey.ts";
import { readLayout } from "../../control-plane/layout.ts";
import { outputOf } from "../../control-plane/sections.ts";
import { Refused } from "../../errors.ts";
import { noInput } from "../control-plane/shared.ts";
import { SURVEY, WIPE } from "./wipe-scripts.ts";

const input = z.strictObject({ wipe: noInput.describe("Removes the cluster from this host") });

type Settings = Record<"ETCD_DATA" | "ETCD_UNIT", string>;

export const wipe = defineAction<z.infer<typeof input>, Settings>({
  name: "wipe",
  input,
  needs: () => ["host"],
  timeout: 10 * 60_000,
  describe: () => ({
    summary: "stop the kubelet and its pods, unmount their volumes, and delete the cluster's keys, settings and data",
    detail: WIPE,
    disruptions: [{ kind: "irreversible", target: "the cluster's keys, settings and data on the host" }],
  }),

  async inspect(_input, { shell, signal, inventory }) {
    const { name } = shell.host;
    const layout = await readLayout(shell, signal);
    if (layout.kind === "openshift3") throw new Refused(`${name} runs OpenShift, which has its own uninstaller`);
    // An etcd on a worker is some other program's.
    const holdsState = layout.etcd.runs_as === "pod" || stateHosts(inventory).some((host) => host.name === name);
    const member = holdsState ? await memberSetup(shell, layout, signal) : undefined;
    const env = holdsState
      ? { ETCD_DATA: member?.data_dir || "/var/lib/etcd", ETCD_UNIT: layout.components.etcd?.unit ?? "" }
      : { ETCD_DATA: "", ETCD_UNIT: "" };
    const found = outputOf(await shell.probe({ script: SURVEY, env, signal }), shell, "look for the cluster's files");
    if (!found.trim()) return { state: "right", note: "the host holds no cluster" };
    const target = `the cluster's keys, settings${member ? `, etcd's data in ${env.ETCD_DATA}` : ""} and pods on ${name}`;
    return { state: "change", change: { disruptions: [{ kind: "irreversible", target }], memo: env }, data: env };
  },

  async apply(_input, env, { shell, signal, key }) {
    outputOf(await shell.runOnce(key, { script: WIPE, env, signal }), shell, "wipe the cluster");
  },

  // The settings that told where etcd's data is may be gone by now, so it goes by those of the first try.
  async reattach(_input, memo, { shell, signal, key }) {
    const outcome = await shell.attach(key, signal);
    if (typeof outcome === "object" && outcome.exit === 0) return {};
    if (outcome === "never-started") return undefined;
    outputOf(await shell.exec({ script: WIPE, env: memo as Settings, signal }), shell, "wipe the cluster");
    return {};
  },
});
