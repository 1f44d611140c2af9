import type { Plan } from "../engine/plan-types.ts";
import { planMarkdown } from "./plan-markdown.ts";
import { planMermaid } from "./plan-mermaid.ts";
import { planText } from "./plan-text.ts";
import { toJson } from "./text.ts";

export type PlanFormat = "text" | "json" | "markdown" | "mermaid";

export function formatPlan(plan: Plan, format: PlanFormat, { verbose = false }: { verbose?: boolean } = {}): string {
  switch (format) {
    case "text":
      return planText(plan, verbose);
    case "json":
      return toJson(plan, 2);
    case "markdown":
      return planMarkdown(plan, verbose);
    case "mermaid":
      return planMermaid(plan);
  }
}
