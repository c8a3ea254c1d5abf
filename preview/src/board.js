// Runs a board's queries, and passes the replies through Grafana's own transformations and overrides.
import {
  applyFieldOverrides,
  createTheme,
  dateTime,
  getFieldDisplayValues,
  rangeUtil,
  transformDataFrame,
} from '@grafana/data';
import { lastValueFrom } from 'rxjs';

import { Prometheus } from './prometheus.js';
import { fieldOptions } from './registries.js';
import { Variables } from './variables.js';

export const theme = createTheme({ colors: { mode: 'dark' } });
const COLUMNS = 24;

// Every panel is run, those of collapsed rows too.
export async function runBoard({ board, url, start, end, chosen = {}, width = 1366 }) {
  const prometheus = new Prometheus(url, start, end);
  const variables = new Variables(chosen, end - start);
  await variables.load(board, prometheus);
  const [from, to] = [start, end].map((seconds) => dateTime(seconds * 1000));
  const context = { prometheus, variables, width, timeRange: { from, to, raw: { from, to } } };
  const panels = board.panels.flatMap((panel) => [panel, ...(panel.panels ?? [])]);
  return { ...context, panels: await Promise.all(panels.map((panel) => runPanel(panel, context))) };
}

async function runPanel(panel, { prometheus, variables, width, timeRange }) {
  if (!panel.targets?.length) return { panel };
  const points = panel.maxDataPoints ?? (width * panel.gridPos.w) / COLUMNS;
  const step = rangeUtil.calculateInterval(timeRange, points, panel.interval ?? '15s').intervalMs / 1000;
  const replies = await Promise.all(
    panel.targets.map((target) =>
      prometheus.frames(target, variables.inQuery(target.expr, step), step, panel.targets.length > 1),
    ),
  );
  const fieldConfigRegistry = fieldOptions(panel);
  const transformed = await lastValueFrom(transformDataFrame(panel.transformations, replies.flat()));
  // Grafana reads the lowest threshold, which JSON must write as null, as minus infinity.
  const fieldConfig = JSON.parse(JSON.stringify(panel.fieldConfig), (key, value) =>
    key === 'value' && value === null ? -Infinity : value,
  );
  const common = { fieldConfig, replaceVariables: variables.inLink, theme, timeZone: 'utc' };
  const data = transformed.filter(({ fields }) => fields.length);
  const frames = applyFieldOverrides({ ...common, data, fieldConfigRegistry });
  if (panel.type !== 'stat') return { panel, frames };
  return { panel, frames, stats: getFieldDisplayValues({ ...common, data: frames, ...panel.options }) };
}
