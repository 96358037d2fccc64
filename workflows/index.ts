export { campaign } from './campaign.js';
export { deployment } from './deployment.js';
export { host } from './host.js';
export { notify } from './notify.js';
export { runPlan } from './run-plan.js';
