import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mapFew } from "../../src/async.ts";
import { run } from "../../test/support/processes.ts";
import { startSshd } from "../../test/support/sshd.ts";
import { cacheDir, installPrograms, onPath, withLock } from "../../test/support/tools.ts";
import { KEELHAUL, measure } from "./measure.ts";

const FOLDER = "/var/bench";
/** Ansible is bound by the CPU long before this, and more forks only add memory. */
const FORKS = 50;

const ANSIBLE_SETTINGS = `[defaults]
forks = ${FORKS}
gathering = explicit
interpreter_python = /usr/bin/python3
timeout = 120
[ssh_connection]
pipelining = true
ssh_args = -o ControlMaster=auto -o ControlPersist=30m
control_path_dir = sockets
`;

/** From conda-forge, or without micromamba, the machine's own. */
async function ansiblePlaybook() {
  await installPrograms({ python3: "python3" });
  if (!onPath("micromamba")) return "ansible-playbook";
  // Not through `cached`, as a Python environment cannot be moved once it is made.
  const prefix = join(cacheDir, "parts/ansible");
  const from = ["--override-channels", "-c", "conda-forge", "ansible-core=2.20"];
  const program = join(prefix, "bin/ansible-playbook");
  await withLock("ansible", () =>
    run(program, ["--version"]).catch(() => run("micromamba", ["create", "-yq", "--prefix", prefix, ...from])),
  );
  return program;
}

/** Commands and files in turn, the same for both tools. Each leaves a trace on the host. */
function stepsOf(count) {
  return Array.from({ length: count }, (_, index) => {
    const [script, path] = [`echo ${index} >>${FOLDER}/log`, `${FOLDER}/${index}.conf`];
    const content = (host) => `step ${index} on ${host}\n`;
    if (index % 2 === 0) return { index, ours: { run: script }, theirs: { shell: script } };
    const ours = { file: { path, content: content("${{ host.name }}"), mode: "0644" } };
    const theirs = { copy: { dest: path, content: content("{{ inventory_hostname }}"), mode: "0644" } };
    return { index, path, content, ours, theirs };
  });
}

/** Starts one sshd for each host, and gives the two ways to put the steps through them. */
export async function sshJob(bench, { hosts: hostCount, steps: stepCount }) {
  const names = Array.from({ length: hostCount }, (_, index) => `h-${index + 1}`);
  const hosts = await mapFew(names, async (name) => ({ name, sshd: bench.own(await startSshd()) }), 4);
  const steps = stepsOf(stepCount);
  const entries = hosts.map(({ name, sshd }) => [name, { ...sshd.hostVars, ansible_become: true }]);
  for (const { sshd } of hosts) {
    writeFileSync(
      sshd.knownHostsFile,
      `[${sshd.address}]:${sshd.port} ${readFileSync(`${sshd.hostKeyFile}.pub`, "utf8")}`,
    );
  }
  bench.write("inventory.yaml", { workers: { hosts: Object.fromEntries(entries) } });
  bench.write("flow.yaml", { name: "steps", steps: [{ hosts: "workers", steps: steps.map(({ ours }) => ours) }] });
  bench.write("play.yaml", [{ hosts: "workers", tasks: steps.map(({ theirs }) => theirs) }]);
  bench.write("ansible.cfg", ANSIBLE_SETTINGS);

  function check({ name, sshd }) {
    const commands = steps.filter(({ path }) => !path).map(({ index }) => `${index}\n`);
    assert.equal(readFileSync(sshd.path(`${FOLDER}/log`), "utf8"), commands.join(""));
    for (const { path, content } of steps.filter((step) => step.path))
      assert.equal(readFileSync(sshd.path(path), "utf8"), content(name));
  }

  async function through(command, options = {}) {
    for (const { sshd } of hosts) {
      rmSync(sshd.path(FOLDER), { recursive: true, force: true });
      mkdirSync(sshd.path(FOLDER));
    }
    const { sample } = await measure([...command, "-i", "inventory.yaml"], { cwd: bench.dir, ...options });
    hosts.forEach(check);
    // Every run pays for its own logins.
    await mapFew(hosts, ({ sshd }) => sshd.dropConnections(), 4);
    return sample;
  }

  const env = { ...process.env, ANSIBLE_HOME: join(bench.dir, "ansible"), LC_ALL: "C.UTF-8" };
  return {
    keelhaul: (options?) => through([...KEELHAUL, "run", "flow.yaml", "--yes"], options),
    ansible: async () => through([await ansiblePlaybook(), "play.yaml"], { env }),
  };
}
