// Runs flow.yaml through the library, and dies by SIGKILL right after the journal record numbered in argv.
import { load, run } from "../../dist/index.js";

let records = 0;
await run(await load({ workflow: "flow.yaml", kubeconfig: process.env.KUBECONFIG }), {
  onEvent({ type }) {
    if (type !== "progress" && ++records === Number(process.argv[2])) process.kill(process.pid, "SIGKILL");
  },
});
console.log(records);
