import { z } from "zod";
import { defineAction } from "../../action.ts";
import { Etcd } from "../../control-plane/etcd/cluster.ts";
import { noInput, read } from "./shared.ts";

export const etcdStatus = defineAction({
  name: "etcd_status",
  input: z.strictObject({ etcd_status: noInput.describe("Reads etcd's members, health, leader, alarms and revision") }),
  needs: () => [],
  timeout: 60_000,
  describe: () => ({ summary: "read etcd's status" }),
  inspect: async (_input, context) => read(await new Etcd(context).status()),
});
