import { buildOnce } from "../support/setup-api.ts";
import { cacheDir } from "../support/tools.ts";
import { keelhaul, kubectl } from "./clients.ts";
import { inventoryFile } from "./layout.ts";
import { useLab } from "./states.ts";

async function demo() {
  console.log("Starting five blank hosts. The first time, this downloads and builds their parts.");
  await Promise.all([buildOnce(), useLab("blank")]);
  console.log(`\n$ keelhaul run install -i ${inventoryFile} --yes`);
  // keelhaul gets the terminal's Ctrl-C too, and must be left to finish what it owes.
  process.on("SIGINT", () => {});
  const { code } = await keelhaul(["run", "install", "--yes"], { stdio: "inherit" });
  if (code !== 0)
    throw new Error("The install did not finish. The hosts are still up; remove them with: npm run lab -- down");
  console.log(`\n$ kubectl get nodes\n${await kubectl("get", "nodes")}
Use the cluster:
  npm run lab -- exec -- kubectl get pods -A
  npm run lab -- exec -- node dist/keelhaul.js plan install -i ${inventoryFile}
  npm run lab -- ssh cp-1

Remove it:
  npm run lab -- down
Downloads stay cached in ${cacheDir}`);
}

await demo().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
