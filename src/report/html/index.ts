export { renderPlanPage } from "./plan-page.ts";
export { renderRunPage } from "./run-page.ts";
