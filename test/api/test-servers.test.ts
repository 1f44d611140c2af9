import { existsSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { startApiServer } from "../support/api-server.ts";
import { attempt, until } from "../support/processes.ts";
import { SUDO_PASSWORD, startSshd, USERS } from "../support/sshd.ts";

test("the test API server runs controllers, audits, and keeps its data over a restart", async () => {
  const api = await startApiServer({ controllers: true, scheduler: true, auditLog: true });
  onTestFinished(api.stop);
  await api.kubectl("create", "deployment", "web", "--image=web");
  await until("a pod", async () => (await api.request("GET", "/api/v1/pods")).body.items.length === 1);
  await expect(api.kubectl("--kubeconfig", api.limitedKubeconfig, "get", "pods")).rejects.toThrow("Forbidden");
  expect(api.auditEvents().some((event) => event.user.username === "limited")).toBe(true);
  await api.restart();
  expect(await api.kubectl("get", "deployments", "-o", "name")).toBe("deployment.apps/web\n");
});

test("the test sshd has each kind of user, and leaves nothing on this machine", async () => {
  const sshd = await startSshd();
  onTestFinished(sshd.stop);
  const options = [
    "-F",
    "none",
    "-o",
    "StrictHostKeyChecking=accept-new",
    "-o",
    `UserKnownHostsFile=${sshd.knownHostsFile}`,
  ];
  const ssh = (user, command, input = "") =>
    attempt("ssh", [...options, "-i", sshd.keyFile, "-p", sshd.port, `${user}@${sshd.address}`, command], { input });

  expect((await ssh(USERS.admin, "sudo -n touch /etc/keelhaul-test")).code).toBe(0);
  expect([existsSync(sshd.path("/etc/keelhaul-test")), existsSync("/etc/keelhaul-test")]).toEqual([true, false]);
  expect((await ssh(USERS.password, "sudo -n true")).stderr).toContain("password is required");
  expect((await ssh(USERS.password, "sudo -S id -u", `${SUDO_PASSWORD}\n`)).stdout).toBe("0\n");
  expect((await ssh(USERS.requiretty, "sudo -n true")).stderr).toContain("must have a tty");
  expect((await ssh(USERS.greeting, "echo hi")).stdout).toBe("Welcome to the test host\nhi\n");
  expect(readFileSync("/etc/passwd", "utf8")).not.toContain(USERS.admin);

  const cut = ssh("root", "echo $$ >/run/pid; exec sleep 600");
  await until("the command", () => existsSync(sshd.path("/run/pid")));
  await sshd.restart();
  expect((await cut).code).toBe(255);
  const pid = (await ssh("root", "cat /run/pid")).stdout.trim();
  expect(existsSync(`/proc/${pid}/cwd`)).toBe(true);
  await sshd.stop();
  expect([existsSync(`/proc/${pid}/cwd`), existsSync(sshd.dir)]).toEqual([false, false]);
});
