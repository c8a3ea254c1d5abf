// What a person would read on a board, as JSON. It takes one request on each line of stdin, and needs no browser.
import { createInterface } from 'node:readline';

import { formattedValueToString, getFieldDisplayName, getFieldSeriesColor, sortDataFrame } from '@grafana/data';

import { runBoard, theme } from './board.js';

// Only after the imports, which would then look for a whole browser.
globalThis.window = {};
globalThis.navigator ??= { languages: ['en-US'] };

const COLOURS = new Map(
  ['text', 'green', 'orange', 'red', 'blue', 'purple', 'transparent'].map((name) => [
    theme.visualization.getColorByName(name),
    name,
  ]),
);
const named = (colour) => COLOURS.get(colour) ?? colour;

function cell(display, links = []) {
  const text = formattedValueToString(display);
  return { text, value: display.numeric, colour: named(display.color), links: links.map(({ href }) => href) };
}

function rows([frame], { options }) {
  const names = frame.fields.map((field) => getFieldDisplayName(field, frame, [frame]));
  const [{ displayName, desc }] = options.sortBy;
  const numbered = { name: 'row', type: 'number', config: {}, values: [...Array(frame.length).keys()] };
  const sorted = sortDataFrame({ ...frame, fields: [...frame.fields, numbered] }, names.indexOf(displayName), desc);
  return sorted.fields.at(-1).values.map((valueRowIndex) =>
    Object.fromEntries(
      frame.fields.map((field, column) => [
        names[column],
        cell(field.display(field.values[valueRowIndex]), field.getLinks({ valueRowIndex })),
      ]),
    ),
  );
}

function lines(frames) {
  return frames.map((frame) => {
    const [time, field] = frame.fields;
    return {
      name: getFieldDisplayName(field, frame, frames),
      colour: named(getFieldSeriesColor(field, theme).color),
      last: cell(field.display(field.values.at(-1))),
      points: time.values.map((at, index) => [at / 1000, field.values[index]]),
    };
  });
}

function shown({ panel, frames, stats }) {
  if (panel.type === 'stat') return { stats: stats.map((one) => cell(one.display, one.getLinks?.())) };
  if (!frames.length) return { empty: panel.fieldConfig.defaults.noValue ?? 'No data' };
  if (panel.type === 'timeseries') return { lines: lines(frames) };
  if (frames.length > 1) throw new Error(`the queries of "${panel.title}" did not merge`);
  return { rows: rows(frames, panel) };
}

async function read(request) {
  const { variables, panels } = await runBoard(request);
  return {
    variables: Object.fromEntries(Object.values(variables.declared).map(({ name, options }) => [name, options])),
    panels: panels
      .filter(({ frames }) => frames)
      .map((one) => ({ title: one.panel.title, type: one.panel.type, ...shown(one) })),
  };
}

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await read(JSON.parse(line)).catch((error) => ({ error: error.stack }))));
  }
})();
