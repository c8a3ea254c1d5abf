// Draws a board. The components are Grafana's; the grid, the top bar and the rows imitate those of its server.
import { applyNullInsertThreshold, cacheFieldDisplayNames, EventBusSrv, renderTextPanelMarkdown, ThemeContext } from '@grafana/data';
import { BigValue, GlobalStyles, PanelChrome, PanelContextProvider, TimeSeries } from '@grafana/ui';
import { TableNG } from '@grafana/ui/unstable';
import { createRoot } from 'react-dom/client';

import { runBoard, theme } from './board.js';

const [COLUMNS, ROW, GAP, MARGIN] = [24, 30, 8, 16]; // Grafana's grid, in pixels
const { colors } = theme;

function Body({ panel, frames, stats, timeRange, ...size }) {
  if (panel.type === 'text') {
    return <div className="markdown-html" dangerouslySetInnerHTML={{ __html: renderTextPanelMarkdown(panel.options.content) }} />;
  }
  if (panel.type === 'stat') {
    // Several figures stand side by side, and only then are they named.
    const each = { ...panel.options, ...size, width: size.width / stats.length, count: stats.length, theme };
    const values = stats.map(({ display }) => ({ ...display, title: stats.length > 1 ? display.title : undefined }));
    return <div style={{ display: 'flex' }}>{values.map((value, index) => <BigValue key={index} {...each} value={value} />)}</div>;
  }
  if (!frames.length) {
    const style = { display: 'grid', placeItems: 'center', textAlign: 'center', height: size.height, padding: GAP };
    return <div style={{ ...style, fontSize: 18, color: colors.text.secondary }}>{panel.fieldConfig.defaults.noValue}</div>;
  }
  cacheFieldDisplayNames(frames);
  if (panel.type === 'table') {
    return <TableNG {...size} data={frames[0]} sortBy={panel.options.sortBy} cellHeight="sm" />;
  }
  // Without this, a line would be drawn across a stretch in which its figure is withheld.
  const gapped = frames.map((frame) => applyNullInsertThreshold({ frame }));
  // This older component forgets the first line's name before it picks a colour by that name.
  gapped.forEach(({ fields: [, field] }) => (field.name = field.state.displayName));
  const { options } = panel;
  return <TimeSeries {...size} frames={gapped} structureRev={1} timeRange={timeRange} timeZone="utc" legend={options.legend} options={options} />;
}

function Panel({ panel, width, ...results }) {
  const { w, h } = panel.gridPos;
  const size = { width: (w * (width - 2 * MARGIN + GAP)) / COLUMNS - GAP, height: h * (ROW + GAP) - GAP };
  if (panel.type === 'row') {
    return <h5 style={{ ...size, margin: 0, paddingTop: 6 }}>⌄ {panel.title}{panel.collapsed && <small> (collapsed at first)</small>}</h5>;
  }
  return (
    <div data-panel={panel.title} style={size}>
      <PanelChrome {...size} title={panel.title} description={panel.description} padding={panel.type === 'table' ? 'none' : 'md'}>
        {(innerWidth, height) => <Body panel={panel} {...results} width={innerWidth} height={height} />}
      </PanelChrome>
    </div>
  );
}

function Picker({ label, values }) {
  const style = { padding: '5px 8px', border: `1px solid ${colors.border.medium}` };
  return (
    <span style={{ marginLeft: GAP }}>
      <span style={{ ...style, background: colors.background.secondary }}>{label}</span>
      <span style={style}>{values?.join(' + ') ?? 'All'}</span>
    </span>
  );
}

function Board({ title, variables, panels, width, timeRange }) {
  return (
    <div id="board" style={{ padding: MARGIN, background: colors.background.canvas }}>
      <div style={{ display: 'flex', alignItems: 'baseline', marginBottom: MARGIN }}>
        <h4 style={{ margin: `0 ${MARGIN}px 0 0` }}>{title}</h4>
        {Object.values(variables.declared).map(({ name, label }) => (
          <Picker key={name} label={label} values={variables.chosen[name]} />
        ))}
        <small style={{ marginLeft: 'auto', color: colors.text.secondary }}>Drawn with Grafana's libraries</small>
      </div>
      <div style={{ display: 'flex', flexWrap: 'wrap', gap: GAP, marginRight: -1 }}>
        {panels.map((one) => (
          <Panel key={one.panel.id} {...one} width={width} timeRange={timeRange} />
        ))}
      </div>
    </div>
  );
}

window.draw = async (request) => {
  const results = await runBoard(request);
  createRoot(document.getElementById('root')).render(
    <ThemeContext.Provider value={theme}>
      <GlobalStyles />
      <PanelContextProvider value={{ eventBus: new EventBusSrv(), eventsScope: 'global' }}>
        <Board title={request.board.title} {...results} />
      </PanelContextProvider>
    </ThemeContext.Provider>,
  );
};
