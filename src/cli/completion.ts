import type { Command } from "commander";
import { builtInNames } from "../workflow/sources.ts";

const TAKES_WORKFLOW = ["run", "plan", "validate", "list", "copy"];

function wordsOf(command: Command): string {
  const flags = command.options.flatMap(({ long }) => long ?? []);
  return [...(TAKES_WORKFLOW.includes(command.name()) ? builtInNames() : []), ...flags].join(" ");
}

function bash({ commands }: Command): string {
  return `_keelhaul() {
  local words
  case "$COMP_CWORD:\${COMP_WORDS[1]}" in
    1:*) words="${commands.map((command) => command.name()).join(" ")}" ;;
${commands.map((command) => `    *:${command.name()}) words="${wordsOf(command)}" ;;`).join("\n")}
  esac
  case "\${COMP_WORDS[COMP_CWORD-1]}" in
    -i|--inventory|--kubeconfig|--state-dir|--out|--from|--workflow) words= ;;
  esac
  COMPREPLY=($(compgen -W "$words" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _keelhaul keelhaul`;
}

function fish({ commands }: Command): string {
  return commands
    .flatMap((command) => [
      `complete -c keelhaul -f -n __fish_use_subcommand -a ${command.name()}`,
      `complete -c keelhaul -n "__fish_seen_subcommand_from ${command.name()}" -a "${wordsOf(command)}"`,
    ])
    .join("\n");
}

/** Made from the program's own commands and flags. */
export function completionScript(program: Command, shell: string): string {
  if (shell === "fish") return fish(program);
  return `${shell === "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : ""}${bash(program)}`;
}
