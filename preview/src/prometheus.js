// A model of Grafana's Prometheus data source, whose code is under the AGPL and so is not used.
// https://grafana.com/docs/grafana/latest/datasources/prometheus/query-editor/
import { createDataFrame } from '@grafana/data';

export class Prometheus {
  constructor(url, start, end) {
    Object.assign(this, { url, start, end });
  }

  async variableValues(query) {
    const [, selector, label] = query.match(/^label_values\((.*), (\w+)\)$/) ?? [];
    if (label) {
      const range = new URLSearchParams({ 'match[]': selector, start: this.start, end: this.end });
      return this.#call(`label/${label}/values?${range}`);
    }
    const { result } = await this.#call('query', { query: query.match(/^query_result\((.*)\)$/)[1], time: this.end });
    return result.map(({ metric, value }) => {
      const labels = Object.entries(metric).map(([name, text]) => `${name}="${text}"`);
      return `{${labels.join(', ')}} ${value[1]} ${this.end * 1000}`;
    });
  }

  // The value column of a table is named after its query only if the panel has several.
  async frames(target, query, step, isOneOfSeveral) {
    const { result } = await (target.instant
      ? this.#call('query', { query, time: this.end })
      : this.#call('query_range', { query, start: this.start, end: this.end, step }));
    const { refId } = target;
    if (!result.length) return [{ refId, fields: [], length: 0 }];
    if (target.format === 'table') return [table(result, refId, isOneOfSeveral ? `Value #${refId}` : 'Value')];
    return result.map((series) => line(series, target, step));
  }

  async #call(path, form) {
    const request = form && { method: 'POST', body: new URLSearchParams(form) };
    const reply = await (await fetch(`${this.url}/api/v1/${path}`, request)).json();
    if (reply.status !== 'success') throw new Error(reply.error);
    return reply.data;
  }
}

function table(result, refId, valueName) {
  const labels = [...new Set(result.flatMap(({ metric }) => Object.keys(metric)))].sort();
  const column = (name, type, read) => ({ name, type, values: result.map(read) });
  const fields = [
    column('Time', 'time', ({ value }) => value[0] * 1000),
    ...labels.map((label) => column(label, 'string', ({ metric }) => metric[label] ?? '')),
    column(valueName, 'number', ({ value }) => Number(value[1])),
  ];
  return createDataFrame({ refId, fields });
}

function line({ metric, value, values = [value] }, { refId, legendFormat = '' }, step) {
  const legend = legendFormat.replace(/\{\{(\w+)\}\}/g, (_, label) => metric[label] ?? '');
  const fields = [
    { name: 'Time', type: 'time', config: { interval: step * 1000 }, values: values.map(([at]) => at * 1000) },
    {
      name: 'Value',
      type: 'number',
      labels: metric,
      config: { displayNameFromDS: legend || undefined },
      values: values.map(([, number]) => Number(number)),
    },
  ];
  return createDataFrame({ refId, fields });
}
