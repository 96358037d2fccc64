import { type LoadActivities, loadActivities } from './load/activities.js';
import { type NotifyActivities, notifyActivities } from './notify/activities.js';
import { type PlanActivities, planActivities } from './plan/activities.js';
import { type ProvisionActivities, provisionActivities } from './provision/activities.js';
import { type QualityActivities, qualityActivities } from './quality/activities.js';
import { type RegistryActivities, registryActivities } from './registry/activities.js';
import { type ReportActivities, reportActivities } from './report/activities.js';
import type { Dependencies } from './run.js';
import { type ServeActivities, serveActivities } from './serve/activities.js';
import { type SuperviseActivities, superviseActivities } from './supervise/activities.js';
import { type TelemetryActivities, telemetryActivities } from './telemetry/activities.js';

/** Running workflows call these by name: keep each name, and add to its arguments only. */
export type Activities = PlanActivities &
  ProvisionActivities &
  ServeActivities &
  LoadActivities &
  TelemetryActivities &
  QualityActivities &
  ReportActivities &
  RegistryActivities &
  NotifyActivities &
  SuperviseActivities;

export const createActivities = (dependencies: Dependencies): Activities => ({
  ...planActivities(dependencies),
  ...provisionActivities(dependencies),
  ...serveActivities(dependencies),
  ...loadActivities(dependencies),
  ...telemetryActivities(dependencies),
  ...qualityActivities(dependencies),
  ...reportActivities(dependencies),
  ...registryActivities(dependencies),
  ...notifyActivities(dependencies),
  ...superviseActivities(dependencies),
});
