// A model of Grafana's template variables, which live in its server's frontend.
// https://grafana.com/docs/grafana/latest/dashboards/variables/variable-syntax/
// https://grafana.com/docs/grafana/latest/datasources/prometheus/template-variables/
import { getFieldDisplayValuesProxy, stringToJsRegex } from '@grafana/data';

const ALL = '$__all';

export class Variables {
  constructor(chosen, seconds) {
    this.chosen = { datasource: ['prometheus'], ...chosen };
    this.seconds = seconds;
    this.declared = {};
  }

  // Each variable's query may read those before it.
  async load(board, prometheus) {
    for (const variable of board.templating.list.filter(({ type }) => type === 'query')) {
      const lines = await prometheus.variableValues(this.inQuery(variable.query));
      const pattern = stringToJsRegex(variable.regex || '/(.*)/');
      const options = [...new Set(lines.map((line) => line.match(pattern)?.[1]).filter(Boolean))].sort();
      this.declared[variable.name] = { ...variable, options };
    }
  }

  inQuery(query, step) {
    return query.replace(/\$([A-Za-z_]\w*)/g, (_, name) => {
      if (name === '__range') return `${this.seconds}s`;
      if (name === '__interval') return `${step}s`;
      if (!this.declared[name]) throw new Error(`the board has no variable $${name}`);
      const values = this.chosen[name]?.map(forRegex);
      if (!values) return this.declared[name].allValue;
      return values.length > 1 ? `(${values.join('|')})` : values[0];
    });
  }

  // https://grafana.com/docs/grafana/latest/panels-visualizations/configure-data-links/
  inLink = (text, scoped) =>
    text.replace(/\$\{([^}:]+)(?::(\w+))?\}/g, (_, name, format) => {
      if (name === '__url_time_range') return `from=now-${this.seconds}s&to=now`;
      if (format === 'queryparam') {
        return (this.chosen[name] ?? [ALL]).map((value) => `var-${name}=${encodeURIComponent(value)}`).join('&');
      }
      const { frame, field, rowIndex } = scoped.__dataContext.value;
      if (name === '__value.raw') return encodeURIComponent(field.values[rowIndex]);
      const [, other] = name.match(/^__data\.fields\.(.+)/);
      return encodeURIComponent(String(getFieldDisplayValuesProxy({ frame, rowIndex })[other] ?? ''));
    });
}

function forRegex(value) {
  return value.replace(/\\/g, '\\\\\\\\').replace(/[$^*{}[\]+?.()|]/g, '\\\\$&');
}
